"""The application as `uvicorn app.main:app` finds it, set up from WEALD_* variables."""

import multiprocessing
import os
import signal
import threading
from multiprocessing.process import BaseProcess

from app.application import create_app
from app.settings import Settings


def _stop_after(parent: BaseProcess) -> None:
    """A worker whose parent was killed would otherwise hold the port for good."""
    parent.join()
    os.kill(os.getpid(), signal.SIGTERM)


app = create_app(Settings())
if _parent := multiprocessing.parent_process():
    threading.Thread(target=_stop_after, args=[_parent], name="parent", daemon=True).start()
