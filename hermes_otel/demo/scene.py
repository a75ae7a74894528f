"""A scene is what Hermes wrote for one session and its subagents. It can be played at any time.

Each line of a file in `scenes/` is one write: the seconds since the first, where it went, and the
log record or the row. `scripts/cut_sample.py` makes them.
"""

import re
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from random import Random
from typing import Literal, NamedTuple

import msgspec

SCENES = Path(__file__).with_name("scenes")
LARGE_MODEL, SMALL_MODEL = "orchard-large", "orchard-small"

_TIME_IN_ID = re.compile(r"\d{8}_\d{6}")
_RANDOM_PART_OF_ID = re.compile(
    r"(?<=_\d{6}_)[0-9a-f]{6,8}\b|(?<=api-)[0-9a-f]{16}|(?<=call_)[^\W_]{24}"
)
_CHAT_ID = re.compile(r'"chat_id": "(\d+)"')
_CACHE_HIT = re.compile(r" cache=\d+/\d+ \(\d+%\)")
_DURATION = re.compile(r"(latency=|time=| in |\()(\d+\.(\d+))(?=s\b)")


class Write(NamedTuple):
    at: float
    target: Literal["log", "sessions", "messages"]
    value: str | dict[str, str]  # a record without its stamp, or a row without its time


class Take(NamedTuple):
    """One playing of a scene."""

    start: float
    scene: str
    slowness: float = 1.0  # every wait and logged duration is multiplied by this
    model: str = LARGE_MODEL
    cached: bool = True  # whether the prompt cache hits as it did in the recording
    warning: str = ""  # a record that Hermes logs as the scene ends

    def writes(self) -> list[Write]:
        text = _with_new_ids(_text_of(self.scene), self).replace(LARGE_MODEL, self.model)
        text = text if self.cached else _CACHE_HIT.sub("", text)
        writes = [
            Write(self.start + at * self.slowness, target, self._paced(value))
            for at, target, value in msgspec.json.Decoder(Write).decode_lines(text)
        ]
        return [*writes, Write(writes[-1].at, "log", self.warning)] if self.warning else writes

    def _paced(self, value: str | dict[str, str]) -> str | dict[str, str]:
        def scaled(found: re.Match[str]) -> str:
            # What Hermes rounded up must not be multiplied, or a call would overlap the last.
            decimals = len(found[3])
            at_least = max(0, float(found[2]) - 0.49 / 10**decimals)
            return f"{found[1]}{at_least * self.slowness:.{decimals}f}"

        return _DURATION.sub(scaled, value) if isinstance(value, str) else value


@cache
def _text_of(scene: str) -> str:
    return (SCENES / f"{scene}.jsonl").read_text(encoding="utf-8")


def _with_new_ids(text: str, take: Take) -> str:
    """Each keeps its length, since Hermes logs the lengths of texts that hold them."""
    random = Random(f"{take.scene} {take.start}")

    @cache
    def renewed(old: str) -> str:
        return random.randbytes(len(old) // 2).hex()

    for chat_id in _CHAT_ID.findall(text):
        text = text.replace(chat_id, str(random.randrange(10**8, 10**9)))
    text = _RANDOM_PART_OF_ID.sub(lambda found: renewed(found[0]), text)
    return _TIME_IN_ID.sub(f"{datetime.fromtimestamp(take.start, UTC):%Y%m%d_%H%M%S}", text)
