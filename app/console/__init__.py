"""What people see in a browser: the console, and each model's report."""
