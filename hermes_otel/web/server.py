"""Uvicorn, made to sleep while nobody asks."""

import asyncio
import socket

import uvicorn

from hermes_otel.web.app import build
from hermes_otel.web.changes import ChangeSignal
from hermes_otel.web.context import WebContext


class Server(uvicorn.Server):
    def __init__(self, context: WebContext, stopped: socket.socket) -> None:
        self.changes = ChangeSignal()
        self._stopped = stopped
        config = uvicorn.Config(
            build(context, self.changes),
            http="h11",
            loop="asyncio",
            ws="none",
            lifespan="off",
            log_config=None,
            log_level="error",
            access_log=False,  # a sign-in link holds the token
            server_header=False,
            date_header=False,
            proxy_headers=False,
            timeout_graceful_shutdown=2,
        )
        super().__init__(config)

    async def main_loop(self) -> None:
        """Uvicorn's own loop wakes ten times a second to see whether it should stop."""
        await self.on_tick(0)
        self._stopped.setblocking(False)
        await asyncio.get_running_loop().sock_recv(self._stopped, 1)
        self.changes.close()
