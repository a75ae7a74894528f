"""A proxy that can stall: it then accepts requests and answers none, like a frozen sidecar."""

import socket
import threading
from contextlib import contextmanager, suppress
from urllib.parse import urlsplit


class Proxy:
    def __init__(self, listener, target):
        self.url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        self._listener, self._target = listener, target
        self._flowing = threading.Event()
        self._flowing.set()
        self.stall, self.resume = self._flowing.clear, self._flowing.set

    def serve(self):
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                threading.Thread(target=self._connect, args=(client,), daemon=True).start()

    def _connect(self, client):
        with suppress(OSError), client, socket.create_connection(self._target) as server:
            threading.Thread(target=self._relay, args=(client, server), daemon=True).start()
            self._relay(server, client)

    def _relay(self, source, sink):
        with suppress(OSError):
            while data := source.recv(65_536):
                self._flowing.wait()
                sink.sendall(data)
            sink.shutdown(socket.SHUT_WR)


@contextmanager
def proxying(url):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        proxy = Proxy(listener, ("127.0.0.1", urlsplit(url).port))
        threading.Thread(target=proxy.serve, daemon=True).start()
        try:
            yield proxy
        finally:
            proxy.resume()
            with suppress(OSError):
                listener.shutdown(socket.SHUT_RDWR)
