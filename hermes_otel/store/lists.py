"""What people write: verdicts, ignore rules and mutes.

Each is a list in a file of its own, so that it outlives retention and a rebuild of the database,
and so that a command can change it whether or not the sidecar runs.
"""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Generic, TypeVar

import msgspec
from msgspec import Struct

from hermes_otel.incidents.ignoring import IgnoreRule, is_one_of
from hermes_otel.incidents.verdict import Verdict
from hermes_otel.model.errors import InputError
from hermes_otel.model.finding import Finding
from hermes_otel.store import folder

Item = TypeVar("Item")


class Mute(Struct, kw_only=True, frozen=True):
    id: int
    until_ts: float
    kind: str | None = None
    job: str | None = None  # a cron job's id or name

    def matches(self, finding: Finding) -> bool:
        is_job = is_one_of(self.job, finding.job_id, finding.job_name)
        return is_job and self.kind in (None, finding.kind)


class ListFile(Generic[Item]):
    def __init__(self, name: str, decoder: msgspec.json.Decoder[list[Item]]) -> None:
        self.name, self._decoder = name, decoder

    def read(self, state_dir: Path, *, strict: bool = True) -> list[Item]:
        """The sidecar is not `strict`: it must go on alerting, so a bad file silences nothing."""
        path = state_dir / self.name
        try:
            return self._decoder.decode(path.read_bytes().removeprefix(b"\xef\xbb\xbf"))
        except FileNotFoundError:
            return []
        except OSError as error:
            problem = f"cannot read {path}: {error.strerror}. Check --state-dir."
        except (ValueError, msgspec.DecodeError) as error:
            problem = f"{path} is damaged ({error}). Fix it, or delete it."
        if strict:
            raise InputError(problem)
        _warn_once(f"Going on without {self.name}: {problem}")
        return []

    @contextmanager
    def editing(self, state_dir: Path) -> Iterator[list[Item]]:
        """The list, saved as the caller leaves it."""
        with folder.writable(state_dir), folder.exclusively(state_dir):
            items = self.read(state_dir)
            yield items
            folder.replace_file(state_dir / self.name, msgspec.json.encode(items))


VERDICTS = ListFile("verdicts.json", msgspec.json.Decoder(list[Verdict]))
IGNORE_RULES = ListFile("ignores.json", msgspec.json.Decoder(list[IgnoreRule]))
MUTES = ListFile("mutes.json", msgspec.json.Decoder(list[Mute]))


@lru_cache(maxsize=16)
def _warn_once(warning: str) -> None:
    logging.getLogger(__name__).warning("%s", warning)
