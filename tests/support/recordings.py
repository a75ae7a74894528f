"""Homes written by real Hermes, with the truth about what happened in them."""

import json
import stat
import tarfile
from dataclasses import dataclass
from pathlib import Path

from tests.support.outside import DATA

_ALL = sorted(p.name.removesuffix(".tar.xz") for p in (DATA / "recordings").glob("*.tar.xz"))
NAMES = [name for name in _ALL if name < "0.20"]
RECENT = [name for name in _ALL if name >= "0.20"]  # these have more tables than a `Script` replays


@dataclass(frozen=True)
class Recording:
    home: Path
    truth: dict

    @property
    def turns(self):
        return [turn for session in self.truth["sessions"] for turn in session["turns"]]

    @property
    def day_after(self):
        """A `--now` by which every recorded turn is over."""
        return max(turn["start"] for turn in self.turns) + 86_400


def unpack(name, folder):
    target = folder / name
    with tarfile.open(DATA / "recordings" / f"{name}.tar.xz") as archive:
        # Python 3.11.0 to 3.11.3 have no extraction filters.
        archive.extraction_filter = getattr(tarfile, "data_filter", None)
        for member in archive:
            member.mode |= stat.S_IWUSR  # some were packed from a read-only copy
        archive.extractall(target)
    return Recording(target / "home", json.loads((target / "truth.json").read_text()))
