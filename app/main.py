"""The application as `uvicorn app.main:app` finds it, set up from WEALD_* variables."""

from app.application import create_app
from app.settings import Settings

app = create_app(Settings())  # `app.api` is the FastAPI object inside
