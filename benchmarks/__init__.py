"""Weald beside its peers, in one run."""
