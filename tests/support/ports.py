"""Ports for servers that must be told theirs before they start, or that start twice."""

import socket
import sys
from contextlib import contextmanager


@contextmanager
def reserved_port():
    """A loopback port that nothing else is given meanwhile. Until it is served, it refuses.

    Linux lets a server with SO_REUSEADDR listen where another socket is only bound.
    """
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        port = holder.getsockname()[1]
        if sys.platform != "linux":
            holder.close()
        yield port
