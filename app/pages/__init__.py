"""What people see in a browser: the console, and each model's report."""

from app.pages.routes import router

__all__ = ["router"]
