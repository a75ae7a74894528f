"""Work out what a path holds, from its content, and refuse what cannot be used."""

import stat
from pathlib import Path

from hermes_otel.hermes.documents import read_documents
from hermes_otel.hermes.layout import (
    LOG_NAME,
    TRANSCRIPT_SUFFIXES,
    Layout,
    essential_files,
    has_data,
    home_above,
    home_layouts,
    profile_of,
)
from hermes_otel.hermes.logs import looks_like_log
from hermes_otel.hermes.transcripts import to_transcripts
from hermes_otel.model.errors import InputError
from hermes_otel.sources.decoding import open_decoded
from hermes_otel.sources.errors import unreadable

_SQLITE = b"SQLite format 3\0"
_SNIFFED_BYTES = 256 << 10
FIND_HOME = (
    "Run Hermes once, or give the folder that holds state.db and logs/ with --home or HERMES_HOME."
)
_SAMPLED = 20
_USABLE = "a Hermes home, its logs folder, a log file, a state.db or a JSON transcript"


class NoDataError(InputError):
    """Hermes has written nothing there, so far."""


def layouts_at(
    path: Path, if_missing: str = f"Give {_USABLE}, or set HERMES_HOME."
) -> list[Layout]:
    try:
        mode = path.stat().st_mode
        if stat.S_ISDIR(mode):
            return _in_folder(path)
        if not stat.S_ISREG(mode):
            raise InputError(f"{path} is not a file or a folder. Save it to a file, and give that.")
        return [_of_file(path)]
    except (FileNotFoundError, NotADirectoryError):
        raise NoDataError(f"{path} does not exist. {if_missing}") from None
    except OSError as error:
        raise InputError(unreadable(path, error)) from None


def check_home(home: Path) -> None:
    """Raises InputError unless this is a home with something in it."""
    if not any(layout.home == home for layout in layouts_at(home, FIND_HOME)):
        raise InputError(
            f"{home} is not a Hermes home. Give the folder that holds state.db and logs/."
        )


def home_around(layout: Layout) -> Path | None:
    """The home whose credentials may appear in these files."""
    if layout.home is not None:
        return layout.home
    path = layout.database or layout.logs or layout.transcripts[0]
    return home_above(path if path.is_dir() else path.parent)


def _in_folder(folder: Path) -> list[Layout]:
    names = sorted(entry.name for entry in folder.iterdir())
    layouts = home_layouts(folder)
    if any(has_data(layout) for layout in layouts):
        # A backup or a profile that is closed to us is only warned of, but these must open.
        for essential in essential_files(folder):
            if essential.exists():
                essential.open("rb").close()
        return layouts
    transcripts = [folder / name for name in names if name.endswith(TRANSCRIPT_SUFFIXES)]
    if any(map(LOG_NAME.fullmatch, names)) or any(map(_holds_transcript, transcripts[:_SAMPLED])):
        return [Layout(profile=profile_of(home_above(folder)), logs=folder, transcripts=(folder,))]
    raise NoDataError(
        f"{folder} holds no Hermes logs, state.db or transcripts. Run Hermes once, or give the"
        " folder that HERMES_HOME names."
    )


def _of_file(path: Path) -> Layout:
    profile = profile_of(home_above(path.parent))
    with open_decoded(path) as stream:
        opening, plain = stream.read(_SNIFFED_BYTES), stream.seekable()
    if not opening.strip():
        raise InputError(f"{path} is empty. Give {_USABLE}.")
    if opening.startswith(_SQLITE):
        if not plain:
            raise InputError(f"{path} is a compressed database. Unpack it first, with gunzip.")
        return Layout(profile=profile, database=path)
    if looks_like_log(opening):
        return Layout(profile=profile, logs=path)
    if _holds_transcript(path):
        return Layout(profile=profile, transcripts=(path,))
    if path.suffix == ".db":
        raise InputError(f"{path} is corrupt: it has no SQLite header. Restore it from a backup.")
    raise InputError(f"{path} is not a file that Hermes writes, or is damaged. Give {_USABLE}.")


def _holds_transcript(path: Path) -> bool:
    def ignore(name: str, message: str) -> None:
        """Bad lines are reported when the file is read in earnest."""

    return any(any(to_transcripts([one], path.name, float)) for one in read_documents(path, ignore))
