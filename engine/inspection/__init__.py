"""Look into a trained model, and compare methods on a table."""
