"""A command on a real terminal, and what a person would see there."""

import fcntl
import os
import select
import signal
import struct
import subprocess
import termios
from contextlib import contextmanager, suppress

import pyte

from .waiting import DEADLINE, until

COLUMNS, LINES = 120, 40
CTRL_C, CTRL_D = "\x03", "\x04"


class Terminal:
    def __init__(self, process, master):
        self.process = process
        self.master = master
        self.screen = pyte.Screen(COLUMNS, LINES)
        self._stream = pyte.ByteStream(self.screen)

    @property
    def text(self):
        with suppress(OSError):  # The command has gone.
            while select.select([self.master], [], [], 0)[0]:
                self._stream.feed(os.read(self.master.fileno(), 65536))
        return "\n".join(line.rstrip() for line in self.screen.display).rstrip()

    def wait_for(self, text, *, at_the_end=False):
        try:
            until(lambda: self.text.endswith(text) if at_the_end else text in self.text)
        except AssertionError:
            raise AssertionError(f"no {text!r} in:\n{self.text}") from None

    def type(self, keys):
        self.master.write(keys.encode())

    def exit_status(self):
        until(lambda: self.text is not None and self.process.poll() is not None)
        return self.process.wait(DEADLINE)


def _take_terminal():
    fcntl.ioctl(next(filter(os.isatty, range(3))), termios.TIOCSCTTY, 0)
    for number in (signal.SIGINT, signal.SIGHUP):  # A test run may have inherited them as ignored.
        signal.signal(number, signal.SIG_DFL)


@contextmanager
def in_terminal(daemon, *arguments, cwd=None, stdin=None, stdout=None, stderr=None):
    master, slave = os.openpty()
    fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("4H", LINES, COLUMNS, 0, 0))
    with (
        os.fdopen(master, "r+b", buffering=0) as keyboard,
        subprocess.Popen(
            [daemon.executable, *arguments],
            cwd=cwd or daemon.workspace,
            env=daemon.env | {"TERM": "xterm", "LANG": "C.UTF-8"},
            stdin=stdin or slave,
            stdout=stdout or slave,
            stderr=stderr or slave,
            start_new_session=True,
            preexec_fn=_take_terminal,
        ) as process,
    ):
        os.close(slave)
        try:
            yield Terminal(process, keyboard)
        finally:
            process.kill()
