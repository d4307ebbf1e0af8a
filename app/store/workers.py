"""Which workers are alive. Each holds a file lock, which the system releases however the process ends."""

import os
import secrets
from pathlib import Path

from filelock import FileLock, Timeout


class Workers:
    def __init__(self, folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        self._folder = folder
        # A process id alone comes back, and in a container it is the same at every start.
        self.own_id = f"{os.getpid()}-{secrets.token_hex(8)}"
        self._own_lock = self._lock_of(self.own_id)
        # Keeps a lock that is made but not yet taken from being removed as a dead worker's.
        self._roll_call = FileLock(folder.with_suffix(".lock"))
        with self._roll_call:
            self._own_lock.acquire()

    def is_alive(self, worker: str) -> bool:
        try:
            with self._lock_of(worker).acquire(blocking=False):
                return False
        except Timeout:
            return True

    def forget_dead(self) -> list[int]:
        """Remove the locks of workers that have died, and return their process ids."""
        with self._roll_call:
            dead = [lock for lock in self._folder.glob("[0-9]*-*") if not self.is_alive(lock.name)]
            for lock in dead:
                lock.unlink(missing_ok=True)
        return [int(lock.name.partition("-")[0]) for lock in dead]

    def leave(self) -> None:
        self._own_lock.release()

    def _lock_of(self, worker: str) -> FileLock:
        return FileLock(self._folder / worker, thread_local=False)
