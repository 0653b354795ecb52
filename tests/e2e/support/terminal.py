"""A pseudo-terminal, for what jdiag does only on a terminal."""

import fcntl
import os
import pty
import re
import select
import struct
import termios
import time


class Terminal:
    """Give `device` to a process as a stream, and read here what it writes."""

    def __init__(self):
        self._screen, self.device = pty.openpty()
        self._data = b""
        self.resize(100)

    def resize(self, columns):
        fcntl.ioctl(self.device, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))

    def type(self, keys):
        os.write(self._screen, keys)

    def text(self):
        """All that has been written so far."""
        while select.select([self._screen], [], [], 0.05)[0]:
            self._data += os.read(self._screen, 65536)
        return self._data.decode(errors="replace")

    def wait_for(self, pattern, seconds=60):
        deadline = time.monotonic() + seconds
        while not re.search(pattern, self.text()):
            assert time.monotonic() < deadline, f"no {pattern!r} in {self.text()!r}"

    def close(self):
        """Takes the terminal away, as when a connection drops."""
        if self._screen is not None:
            os.close(self._screen)
            os.close(self.device)
            self._screen = None
