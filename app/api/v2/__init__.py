"""The Open Inference Protocol over REST, with binary tensors: a thin adapter over `prediction`."""
