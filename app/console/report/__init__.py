"""A model's report: one page that needs no other file."""

from app.console.report.page import render_report

__all__ = ["render_report"]
