"""Ports on loopback that a test running alongside cannot be given."""

import socket
from contextlib import contextmanager


@contextmanager
def reserved_port():
    """Nothing listens on it. Only a server that asks for it by number, with SO_REUSEADDR, can."""
    with socket.socket() as held:
        held.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]
