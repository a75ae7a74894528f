"""Keyed hashes that stand in for chat ids, user ids and other private values."""

import hashlib
import secrets


class Pseudonyms:
    def __init__(self, key: bytes | None) -> None:
        """Without a key, hashes still match within this process but must not be published."""
        self.public = key is not None
        secret = hashlib.sha256(key).digest() if key is not None else secrets.token_bytes(32)
        self._keyed = hashlib.blake2b(key=secret, digest_size=8)

    def of(self, value: str) -> str:
        digest = self._keyed.copy()
        digest.update(value.encode(errors="replace"))
        return digest.hexdigest()
