"""Drives the system's Firefox by its own protocol, Marionette. Playwright needs a patched one."""

import json
import os
import signal
import socket
import subprocess
import time
from contextlib import contextmanager

from tests.processes import free_port

_PATIENCE = 120  # seconds; only so that a broken test ends


class Firefox:
    def __init__(self, stream):
        self._stream = stream
        self._receive()  # its greeting
        self.ask("NewSession", timeouts={"implicit": _PATIENCE * 1_000})

    def ask(self, command, **parameters):
        message = json.dumps([0, 0, f"WebDriver:{command}", parameters]).encode()
        self._stream.write(b"%d:%s" % (len(message), message))
        self._stream.flush()
        _, _, error, answer = self._receive()
        assert error is None, error
        return answer.get("value")

    def find(self, xpath):
        """Waits until there is such an element."""
        [element] = self.ask("FindElement", using="xpath", value=xpath).values()
        return element

    def click(self, xpath):
        self.ask("ElementClick", id=self.find(xpath))

    def type(self, xpath, text):
        self.ask("ElementSendKeys", id=self.find(xpath), text=str(text))

    def text(self, xpath):
        return self.ask("GetElementText", id=self.find(xpath))

    def _receive(self):
        length = b"".join(iter(lambda: self._stream.read(1).strip(b":"), b""))
        return json.loads(self._stream.read(int(length)))


@contextmanager
def running_firefox(path, folder):
    """It keeps its profile and its downloads in `folder`."""
    port = free_port()
    settings = {
        "marionette.port": port,
        "browser.download.folderList": 2,
        "browser.download.dir": str(folder),
    }
    lines = (f"user_pref({json.dumps(name)}, {json.dumps(value)});\n" for name, value in settings.items())
    (folder / "user.js").write_text("".join(lines))
    command = [path, "--headless", "--marionette", "--no-remote", "--profile", folder]
    process = subprocess.Popen(command, env=os.environ | {"HOME": str(folder)}, start_new_session=True)
    try:
        with _connect(port) as connection, connection.makefile("rwb") as stream:
            yield Firefox(stream)
    finally:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def _connect(port):
    deadline = time.monotonic() + _PATIENCE
    while True:
        try:
            return socket.create_connection(("127.0.0.1", port), 2 * _PATIENCE)
        except ConnectionRefusedError:
            assert time.monotonic() < deadline, "Firefox did not start."
            time.sleep(0.1)
