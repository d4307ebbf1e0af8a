"""What people see in a browser: the console, and each model's report."""

from app.console.routes import router

__all__ = ["router"]
