"""Ports that a test must know before anything listens on them."""

import socket
from contextlib import contextmanager


@contextmanager
def reserved_port():
    """It refuses connections and is given to no other test, yet a server that names it may bind."""
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]
