"""TLS, client certificates, proxies, gzip and credentials, over HTTP and gRPC."""

import select
import socket
import socketserver
import ssl
import threading
from contextlib import contextmanager

import pytest
import trustme

from tests.export.grpc_receiver import GrpcReceiver
from tests.export.rig import check, destinations, spans
from tests.support.receiver import Receiver

both_protocols = pytest.mark.parametrize("protocol", ["http/protobuf", "grpc"])


class Certificates:
    def __init__(self, folder):
        self.authority = trustme.CA()
        self.ca, self.cert, self.key = (folder / name for name in ("ca.pem", "me.pem", "me.key"))
        client = self.authority.issue_cert("sidecar.test")
        self.authority.cert_pem.write_to_path(self.ca)
        client.cert_chain_pems[0].write_to_path(self.cert)
        client.private_key_pem.write_to_path(self.key)

    def receiver(self, protocol, *, name="127.0.0.1", mutual=False):
        server = self.authority.issue_cert(name)
        if protocol == "grpc":
            pair = (server.private_key_pem.bytes(), server.cert_chain_pems[0].bytes())
            return GrpcReceiver(tls=([pair], self.ca.read_bytes() if mutual else None, mutual))
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        server.configure_cert(context)
        if mutual:
            self.authority.configure_trust(context)
            context.verify_mode = ssl.CERT_REQUIRED
        return Receiver(tls=context)


@pytest.fixture
def certificates(tmp_path):
    return Certificates(tmp_path)


@both_protocols
def test_a_private_authority_is_trusted_only_when_named(rig, certificates, setenv, protocol):
    stored = rig.add(spans(2))
    with certificates.receiver(protocol) as receiver:
        setenv(OTEL_EXPORTER_OTLP_ENDPOINT=receiver.url, OTEL_EXPORTER_OTLP_PROTOCOL=protocol)
        assert "certificate" in check(destinations()[0])
        assert not receiver.attempts
        setenv(OTEL_EXPORTER_OTLP_CERTIFICATE=certificates.ca)
        assert rig.drain()
    assert receiver.span_ids == stored


@both_protocols
def test_a_certificate_for_another_name_is_refused(certificates, protocol):
    with certificates.receiver(protocol, name="other.test") as receiver:
        table = {
            "endpoint": receiver.url,
            "protocol": protocol,
            "certificate": str(certificates.ca),
        }
        assert "certificate" in check(destinations(table)[0])
    assert not receiver.attempts


@both_protocols
def test_a_client_certificate_is_presented(rig, certificates, setenv, protocol):
    stored = rig.add(spans(2))
    with certificates.receiver(protocol, mutual=True) as receiver:
        setenv(
            OTEL_EXPORTER_OTLP_ENDPOINT=receiver.url,
            OTEL_EXPORTER_OTLP_PROTOCOL=protocol,
            OTEL_EXPORTER_OTLP_CERTIFICATE=certificates.ca,
        )
        assert "certificate" in check(destinations()[0])
        setenv(
            OTEL_EXPORTER_OTLP_CLIENT_CERTIFICATE=certificates.cert,
            OTEL_EXPORTER_OTLP_CLIENT_KEY=certificates.key,
        )
        assert rig.drain()
    assert receiver.span_ids == stored


def test_the_wrong_scheme_or_protocol_is_named(certificates, receiver):
    impatiently = {"timeout_s": 2}
    as_https = {"endpoint": receiver.url.replace("http:", "https:"), **impatiently}
    assert "http://" in check(destinations(as_https)[0])
    with certificates.receiver("http/protobuf") as secure:
        assert "https://" in check(destinations(secure.url.replace("https:", "http:"))[0])
    with GrpcReceiver() as grpc_only:
        assert "gRPC" in check(destinations(grpc_only.url)[0])


class _Tunnel(socketserver.StreamRequestHandler):
    """Passes everything on to the one receiver that the test started."""

    rbufsize = 0

    def handle(self):
        head = b""
        while not head.endswith(b"\r\n\r\n"):
            head += self.rfile.readline() or b"\r\n\r\n"
        self.server.heads.append(head.decode())
        with socket.create_connection(("127.0.0.1", self.server.target)) as upstream:
            if head.startswith(b"CONNECT"):
                self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            else:
                upstream.sendall(head)
            other = {self.connection: upstream, upstream: self.connection}
            while data := (ready := select.select(list(other), [], [])[0][0]).recv(65536):
                other[ready].sendall(data)


@contextmanager
def proxy_to(receiver):
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), _Tunnel) as proxy:
        proxy.daemon_threads, proxy.heads, proxy.target = True, [], receiver.port
        proxy.url = f"http://me:p%40ss@127.0.0.1:{proxy.server_address[1]}"
        threading.Thread(target=proxy.serve_forever, args=(0.02,), daemon=True).start()
        yield proxy
        proxy.shutdown()


def test_http_goes_through_the_proxy(rig, receiver, setenv):
    stored = rig.add(spans(2))
    with proxy_to(receiver) as proxy:
        setenv(HTTP_PROXY=proxy.url)
        assert rig.drain("http://backend.test")
    assert proxy.heads[0].startswith("POST http://backend.test/v1/traces")
    assert "Basic bWU6cEBzcw==" in proxy.heads[0]
    assert receiver.span_ids == stored


@both_protocols
@pytest.mark.parametrize("host", ["backend.test", "127.0.0.1"])
def test_tls_is_tunnelled_except_to_loopback_and_the_proxy_sees_no_key(
    rig, certificates, setenv, protocol, host
):
    stored = rig.add(spans(2))
    with certificates.receiver(protocol, name=host) as receiver, proxy_to(receiver) as proxy:
        setenv(https_proxy=proxy.url)
        table = {
            "endpoint": f"https://{host}:{receiver.port}",
            "protocol": protocol,
            "certificate": str(certificates.ca),
        }
        assert rig.drain({**table, "headers": {"x-key": "HIDDEN"}})
    assert receiver.span_ids == stored
    tunnels = {head.split()[1] for head in proxy.heads}
    assert tunnels == (set() if host == "127.0.0.1" else {f"{host}:{receiver.port}"})
    assert "HIDDEN" not in "".join(proxy.heads)


def test_a_dead_proxy_is_named(setenv):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        setenv(HTTP_PROXY=f"127.0.0.1:{reserved.getsockname()[1]}")
        assert "through the proxy" in check(destinations("http://backend.test")[0])


def test_gzip(rig, receiver, setenv):
    stored = rig.add(spans(50))
    setenv(OTEL_EXPORTER_OTLP_COMPRESSION="gzip")
    assert rig.drain(otlp_endpoint=receiver.url)
    (request,) = receiver.requests
    assert int(request.headers["content-length"]) < len(request.body) / 4
    assert receiver.span_ids == stored


def test_no_destination_gets_the_credentials_of_another(rig, receiver, setenv):
    rig.add(spans(1))
    with Receiver() as second, GrpcReceiver() as third:
        setenv(OTEL_EXPORTER_OTLP_ENDPOINT=receiver.url, OTEL_EXPORTER_OTLP_HEADERS="x-key=one%201")
        assert rig.drain(
            {"name": "second", "endpoint": second.url, "headers": {"x-token": "two"}},
            {"name": "third", "endpoint": third.url, "protocol": "grpc"},
        )
    keys = [
        {name: value for name, value in each.requests[0].headers.items() if name.startswith("x-")}
        for each in (receiver, second, third)
    ]
    assert keys == [{"x-key": "one 1"}, {"x-token": "two"}, {}]
