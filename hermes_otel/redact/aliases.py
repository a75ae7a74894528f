"""A caller can give its session any text as an id. Saved state holds that text's hash instead."""

import re
from collections.abc import Callable, Iterable, Mapping

import msgspec

from hermes_otel.redact.labels import HASHED, reads_as_text

_REMEMBERED = 4096
_ALIAS = re.compile(HASHED.encode())


class SessionAliases(dict[str, str]):
    """By session id, for those that need one."""

    def __init__(self, label: Callable[[str], str]) -> None:
        self._label = label

    def note(self, session_id: str) -> None:
        alias = self._label(session_id)
        if alias != session_id and _ALIAS.fullmatch(alias.encode()):
            self[session_id] = alias
            if len(self) > _REMEMBERED:
                del self[next(iter(self))]

    def hide(self, text: str) -> str:
        """Also within a longer text, such as a key that was made from the id."""
        found = [one for one in self if one in text] if reads_as_text(text) else []
        for session_id in sorted(found, key=len, reverse=True):
            text = text.replace(session_id, self[session_id])
        return text

    def restored(
        self, saved: Mapping[str, bytes], session_ids: Callable[[], Iterable[str]]
    ) -> Mapping[str, bytes]:
        """With each id back in its place, if Hermes still has that session."""
        aliases = {alias for state in saved.values() for alias in _ALIAS.findall(state)}
        if not aliases:
            return saved
        ids = {}
        for session_id in session_ids():
            if (alias := self._label(session_id).encode()) in aliases:
                self.note(session_id)
                ids[alias] = msgspec.json.encode(session_id)[1:-1]
        return {
            key: _ALIAS.sub(lambda alias: ids.get(alias[0], alias[0]), state)
            for key, state in saved.items()
        }
