"""Whether the rows that a model is asked about are still like those that it learnt from."""
