"""HTTP's plumbing, with no route in it."""
