"""The web server, as the sidecar sees it."""

import selectors
import socket
import threading
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlencode

from hermes_otel.model.health import Health
from hermes_otel.model.pseudonyms import Pseudonyms
from hermes_otel.model.span import Capture
from hermes_otel.web import address
from hermes_otel.web.access import Access
from hermes_otel.web.context import WebContext
from hermes_otel.web.settings import WebSettings

if TYPE_CHECKING:
    from hermes_otel.web.server import Server


class WebServer:
    """Binds at once, so that a bad address is reported at the start. Loads on the first request."""

    def __init__(
        self,
        settings: WebSettings,
        *,
        state_dir: Path,
        instance: str,
        capture: Capture,
        health: Health,
        metrics_text: Callable[[], bytes],
        pseudonyms: Pseudonyms,
        home_arguments: Mapping[str, Sequence[str]],
    ) -> None:
        self._listener = address.bind(settings.listen)
        try:
            access = Access(settings, state_dir, loopback=address.is_loopback(self._listener))
        except BaseException:
            self._listener.close()
            raise
        self.url = address.base_url(self._listener)
        self.sign_in_url = self.url
        # A log is no place for a token that the owner chose. One that we made has no other way out.
        if access.token and not (settings.token or "").strip():
            self.sign_in_url += f"/?{urlencode({'token': access.token})}"
        self._context = WebContext(
            state_dir=state_dir,
            instance=instance,
            capture=settings.capture or capture,
            capture_set_for_web=settings.capture is not None,
            health=health,
            metrics_text=metrics_text,
            pseudonyms=pseudonyms,
            access=access,
            home_arguments=home_arguments,
        )
        # Closing one end tells the thread to stop, whether or not the server has loaded.
        self._stopper, self._stopped = socket.socketpair()
        self._server: Server | None = None
        self._thread = threading.Thread(target=self._serve, name="web", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def wake(self) -> None:
        """Tell the open pages that the store has changed."""
        if self._server is not None:
            self._server.changes.announce()

    def stop(self, timeout_s: float) -> None:
        self._stopper.close()
        if self._thread.is_alive():
            self._thread.join(timeout_s)
        if not self._thread.is_alive():
            self._listener.close()
            self._stopped.close()

    def _serve(self) -> None:
        with selectors.DefaultSelector() as selector:
            selector.register(self._listener, selectors.EVENT_READ)
            selector.register(self._stopped, selectors.EVENT_READ)
            if any(key.fileobj is self._stopped for key, _ in selector.select()):
                return
        from hermes_otel.web.server import Server

        self._server = Server(self._context, self._stopped)
        self._server.run([self._listener])
