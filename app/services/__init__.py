"""What the service does for a request. It knows no HTTP."""
