"""Servers and jobs that a test starts, and that end with it."""

import os
import signal
import socket
import subprocess
from contextlib import contextmanager, suppress

LOOPBACK = "127.0.0.1"


def free_port():
    with socket.create_server((LOOPBACK, 0)) as server:
        return server.getsockname()[1]


@contextmanager
def running(command, **options):
    """In a process group of its own, which ends with the block."""
    arguments = list(map(str, command))
    with subprocess.Popen(arguments, start_new_session=True, text=True, **options) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
