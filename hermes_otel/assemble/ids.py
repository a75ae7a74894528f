"""Ids are hashes of the input as written, so every reading of it gives the same ones."""

from hashlib import blake2b

_new_span_digest = blake2b(digest_size=8).copy  # quicker than setting one up


def work_key(scope: str, kind: str, *facts: str) -> str:
    """Names a turn or a container. It is also the id of the trace, if that work is the root."""
    text = "\0".join((scope, kind, *facts))
    return blake2b(text.encode(errors="replace"), digest_size=16).hexdigest()


def own_span_id(key: str) -> str:
    return key[:16]


def span_id(key: str, position: str) -> str:
    """Of a call within the turn that `key` names."""
    digest = _new_span_digest()
    digest.update(f"{key}{position}".encode())
    return digest.hexdigest()
