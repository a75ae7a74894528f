"""Parameters for queries."""

import msgspec


def as_json(value: object) -> str:
    """Many values as one parameter, for `json_each`."""
    return msgspec.json.encode(value).decode()
