"""From options and a dataset to a model."""
