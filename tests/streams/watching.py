"""Waits for other processes to get somewhere."""

import time
from contextlib import suppress

import psutil


def eventually(look, seconds=60):
    """What `look` gives, once that is true."""
    deadline = time.monotonic() + seconds
    while not (seen := look()) and time.monotonic() < deadline:
        time.sleep(0.02)
    return seen


def _runs(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def all_end(processes):
    return eventually(lambda: not any(map(_runs, processes)))
