"""Weald over HTTP, beside a lean server on ONNX Runtime. Needs Linux, two cores and wrk."""
