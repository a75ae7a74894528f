"""Namespaces with no network but loopback, for a program that is not trusted with more.

Run as a script, this is their first process. It hands out a listening socket, so that a server in
the test can be reached from inside, and takes every other process with it when the test ends.
"""

import fcntl
import os
import signal
import socket
import struct
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

SIOCSIFFLAGS, UP_AND_RUNNING = 0x8914, 0x41
IS_ROOT = os.geteuid() == 0
UNSHARE = ["--net", "--pid", "--mount-proc", "--kill-child", *["--map-root-user"] * (not IS_ROOT)]
NSENTER = ["--net", "--pid", "--mount", *["--user", "--preserve-credentials"] * (not IS_ROOT)]


@contextmanager
def isolated():
    """Gives the listening socket, and the start of a command line that runs a program inside."""
    from tests.support.outside import missing, program  # the first process needs no pytest

    unshare, nsenter = program("unshare"), program("nsenter")
    ours, theirs = socket.socketpair()
    command = [unshare, *UNSHARE, sys.executable, "-I", __file__]
    with subprocess.Popen(command, stdin=theirs, stderr=subprocess.PIPE) as first, ours:
        theirs.close()
        _, descriptors, _, _ = socket.recv_fds(ours, 16, 1)
        if not descriptors:
            missing(f"cannot make a network namespace: {first.stderr.read().decode().strip()}")
        [pid] = children_of(first.pid)
        with socket.socket(fileno=descriptors[0]) as listener:
            yield listener, [nsenter, "--target", str(pid), *NSENTER]


def children_of(pid):
    listing = Path(f"/proc/{pid}/task/{pid}/children")
    return list(map(int, listing.read_text().split())) if listing.exists() else []


def _be_first_process():
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # orphans are then reaped
    with socket.socket() as control:
        fcntl.ioctl(control, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", UP_AND_RUNNING))
    if Path("/proc/net/route").read_text().splitlines()[1:]:
        sys.exit("it has a route out")
    test = socket.socket(fileno=sys.stdin.fileno())
    listener = socket.create_server(("127.0.0.1", 0))
    socket.send_fds(test, [b"."], [listener.fileno()])
    test.recv(1)


if __name__ == "__main__":
    _be_first_process()
