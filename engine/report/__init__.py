"""A model's report: one page that needs no other file."""

from engine.report.page import render_report
from engine.report.rendering import report_policy

__all__ = ["render_report", "report_policy"]
