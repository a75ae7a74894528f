import socket
import threading
from contextlib import closing, suppress

import pytest

from hermes_otel.net.http import HttpClient, NetworkError
from hermes_otel.net.urls import proxy_for


@pytest.mark.parametrize(
    "opening", [b"X-Wait: ", b"Content-Length: 9999\r\n\r\n", b"Connection: close\r\n\r\n"]
)
def test_an_answer_that_trickles_is_cut_off(opening):
    hung_up = threading.Event()

    def trickle(server):
        with server.accept()[0] as peer, suppress(OSError):
            peer.recv(65536)
            peer.sendall(b"HTTP/1.1 200 OK\r\n" + opening)
            while not hung_up.wait(0.02):
                peer.sendall(b".")
        hung_up.set()

    with socket.create_server(("127.0.0.1", 0)) as server, closing(HttpClient(0.5)) as client:
        threading.Thread(target=trickle, args=(server,), daemon=True).start()
        with pytest.raises(NetworkError) as raised:
            client.request("GET", f"http://127.0.0.1:{server.getsockname()[1]}/", {})
        assert raised.value.failure == "timeout"
        assert hung_up.wait(20)


@pytest.mark.parametrize(
    ("host", "direct"),
    [
        ("127.0.0.1:4318", True),
        ("127.8.0.1", True),
        ("[::1]:4318", True),
        ("[::ffff:127.0.0.1]", True),
        ("LOCALHOST", True),
        ("signoz.localhost", True),
        ("inside.example", True),
        ("localhost.example", False),
        ("192.0.2.1", False),
    ],
)
def test_loopback_is_always_direct(monkeypatch, host, direct):
    monkeypatch.setenv("http_proxy", "proxy.example:3128")
    monkeypatch.setenv("no_proxy", "inside.example")
    assert proxy_for(f"http://{host}/") == (None if direct else "http://proxy.example:3128")
