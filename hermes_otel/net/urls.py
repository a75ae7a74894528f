"""Checking a URL, taking its credentials out, and choosing its proxy."""

import base64
import ipaddress
import os
from urllib.parse import SplitResult, unquote, urlsplit

# The same rule as `is_loopback`, for a program that only reads NO_PROXY.
LOOPBACK_NO_PROXY = "localhost,127.0.0.0/8,::1"


def parse(url: str) -> SplitResult:
    """Raises ValueError, whose text may hold the URL, unless it is a usable http(s) URL."""
    parts = urlsplit(url)
    usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    if not usable or not url.isprintable() or " " in url:
        raise ValueError(url)
    return parts


def without_credentials(url: SplitResult) -> SplitResult:
    return url._replace(netloc=url.netloc.rpartition("@")[2], fragment="")


def auth_header(url: SplitResult, name: str = "authorization") -> dict[str, str]:
    """The URL's user and password as a header, if it has any."""
    if not (url.username or url.password):
        return {}
    return {name: basic_auth(unquote(url.username or ""), unquote(url.password or ""))}


def basic_auth(user: str, password: str) -> str:
    return "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()


def is_loopback(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host.rstrip(".").rpartition(".")[2] == "localhost"
    return (getattr(address, "ipv4_mapped", None) or address).is_loopback


def proxy_for(url: str) -> str | None:
    """By HTTP_PROXY, HTTPS_PROXY, ALL_PROXY and NO_PROXY. Loopback is always direct."""
    if not any(name.lower().endswith("_proxy") for name in os.environ):
        return None
    from urllib.request import getproxies_environment, proxy_bypass  # slow to import

    parts, proxies = urlsplit(url), getproxies_environment()
    if proxies.get("all", "").startswith("socks"):
        del proxies["all"]  # meant for other programs: only HTTP proxies can be used
    proxy = proxies.get(parts.scheme) or proxies.get("all")
    if not proxy or is_loopback(parts.hostname or "") or proxy_bypass(parts.netloc):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"
