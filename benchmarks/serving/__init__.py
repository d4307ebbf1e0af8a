"""Weald over HTTP, beside MLServer and a FastAPI route on ONNX Runtime. Needs Linux, two cores and wrk."""

from benchmarks.serving.throughput import SETS, Result, measure, speedup, table

__all__ = ["SETS", "Result", "measure", "speedup", "table"]
