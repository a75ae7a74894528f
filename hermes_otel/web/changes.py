"""Lets a request wait until the store changes."""

import asyncio
import time
from contextlib import suppress


class ChangeSignal:
    def __init__(self) -> None:
        self.version = time.time_ns() // 1_000_000  # so that no version recurs after a restart
        self._waiting: set[asyncio.Future[None]] = set()
        self._closed = False

    def announce(self) -> None:
        """Safe from any thread, and free while no page is open."""
        self.version += 1
        for waiter in self._waiting.copy():
            with suppress(RuntimeError):  # the loop has just closed
                waiter.get_loop().call_soon_threadsafe(waiter.cancel)

    def close(self) -> None:
        self._closed = True
        self.announce()

    async def wait(self, seen: str | None, timeout_s: float) -> None:
        waiter: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._waiting.add(waiter)
        try:
            if seen == str(self.version) and not self._closed:
                await asyncio.wait([waiter], timeout=timeout_s)
        finally:
            self._waiting.discard(waiter)
