"""The socket that the page is served on."""

import errno
import ipaddress
import socket

from hermes_otel.model.errors import InputError

_FIXES = {
    errno.EADDRINUSE: "Stop what uses that port, or pass --listen with another (0 picks one).",
    errno.EACCES: "Pass --listen with a port above 1023.",
}
_USE_OWN_ADDRESS = "Pass --listen with an address of this machine, such as 127.0.0.1:9470."


def bind(listen: str) -> socket.socket:
    host, _, port = listen.strip().rpartition(":")
    bare_ipv6 = ":" in host and not host.startswith("[")
    if not host or bare_ipv6 or not (port.isascii() and port.isdigit() and int(port) < 65_536):
        raise InputError(
            f"cannot listen on {listen!r}: write it as HOST:PORT, "
            "such as 127.0.0.1:9470, 0.0.0.0:9470 or [::1]:9470."
        )
    try:
        choices = socket.getaddrinfo(host.strip("[]"), int(port), type=socket.SOCK_STREAM)
        family, *_, address = min(choices)  # IPv4 first, where a name has both
        both = host == "[::]" and socket.has_dualstack_ipv6()
        return socket.create_server(address, family=family, dualstack_ipv6=both)
    except UnicodeError:
        raise InputError(f"cannot listen on {listen}: bad host name. {_USE_OWN_ADDRESS}") from None
    except OSError as error:
        cause = (error.strerror or str(error)).partition(" (while")[0]
        fix = _FIXES.get(error.errno or 0, _USE_OWN_ADDRESS)
        raise InputError(f"cannot listen on {listen}: {cause}. {fix}") from None


def is_loopback(listener: socket.socket) -> bool:
    return ipaddress.ip_address(listener.getsockname()[0]).is_loopback


def base_url(listener: socket.socket) -> str:
    """An address that a browser on this machine can open."""
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
