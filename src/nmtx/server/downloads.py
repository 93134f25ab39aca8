"""Results that wait in memory to be fetched, at addresses that cannot be guessed."""

import asyncio
import secrets
import time
from dataclasses import dataclass, field

from nmtx import limits
from nmtx.server.refusal import RefusalError, busy

_OVERHEAD_BYTES = 10_000  # Counted for each, so that tiny ones are bounded too.
_SECONDS_TO_FETCH = 5  # That a server which is stopping still gives.


@dataclass
class Download:
    content: bytes
    name: str  # Empty for a page of ours, which is shown and not saved.
    is_fetched: bool = False
    made: float = field(default_factory=time.monotonic)


class Downloads:
    def __init__(self) -> None:
        self._stored: dict[str, Download] = {}

    def check_room(self) -> None:
        """Before the work. Files that were fetched make way; the others never do."""
        size = sum(len(each.content) + _OVERHEAD_BYTES for each in self._stored.values())
        for token, each in list(self._stored.items()):
            if size > limits.STORED_BYTES and each.is_fetched:
                size -= len(self._stored.pop(token).content) + _OVERHEAD_BYTES
        if size > limits.STORED_BYTES:
            raise busy()

    def add(self, content: bytes, name: str = "", suffix: str = "") -> str:
        token = secrets.token_hex(20) + suffix
        self._stored[token] = Download(content, name)
        asyncio.get_running_loop().call_later(limits.STORED_SECONDS, self._stored.pop, token, None)
        return token

    def fetch(self, token: str) -> Download:
        if not (download := self._stored.get(token)):
            raise RefusalError(404, "This file has expired, or never was. Translate it again.")
        download.is_fetched = True
        return download

    def are_awaited(self) -> bool:
        now = time.monotonic()
        return any(not each.is_fetched and now - each.made < _SECONDS_TO_FETCH for each in self._stored.values())
