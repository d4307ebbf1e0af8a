"""Grow, prune and ask trees: arrays in, arrays out, with no algorithm's name."""
