"""The JSON objects in a file, whether it holds lines, an array or one indented document."""

import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, BinaryIO

from hermes_otel.hermes.jsontext import NestedTooDeeplyError, loads
from hermes_otel.sources.decoding import open_decoded

# Parsing takes several times as much memory, which a command may use but a sidecar may not.
MAX_DOCUMENT_BYTES, MAX_FOLLOWED_BYTES = 256 << 20, 12 << 20

_BOM = b"\xef\xbb\xbf"
_PIECE_BYTES = 1 << 20
Document = dict[str, Any]
Report = Callable[[str, str], None]  # takes the name of an anomaly, and what to say of it


def read_documents(
    path: Path, report: Report, limit: int = MAX_DOCUMENT_BYTES
) -> Iterator[Document]:
    """A line that cannot be read costs that line alone. May raise OSError."""
    # One stream runs ahead and measures, so that what is too large is never loaded.
    with open_decoded(path) as stream, open_decoded(path) as ahead:
        begun, too_large, message_bytes = False, _too_large(limit), 0
        for number, size in enumerate(iter(lambda: _skip_line(ahead), 0), 1):
            where = f"{path}, line {number}"
            if size > limit:
                _skip_line(stream)
                report("oversized_records", f"{where}: {too_large}")
                continue
            try:
                line = stream.readline(size)
                text = line.removeprefix(_BOM).strip(b" \t\r\n\0")
                if not text or not (begun or text.startswith((b"{", b"[{", b"[ ")) or text == b"["):
                    continue  # blank, or a shell prompt pasted above the first record
                if text in (b"{", b"[") or (not begun and text.startswith(b"[")):
                    rest = sum(iter(lambda: len(ahead.read(_PIECE_BYTES)), 0))
                    if size + rest > limit:
                        report("oversized_records", f"{where} and all after it: {too_large}")
                    else:
                        yield from _indented(line + stream.read(rest), str(path), report)
                    return
                begun, line = True, b""
                for document in _of_line(text, where, report):
                    # Lines that are single messages are held together, as one document would be.
                    message_bytes += size * ("role" in document)
                    if limit < MAX_DOCUMENT_BYTES and message_bytes > limit:
                        report("oversized_records", f"{where} and all after it: {too_large}")
                        return
                    yield document
            except MemoryError:
                report("oversized_records", f"{where}: skipped, as there is not enough memory")


def is_blank(path: Path) -> bool:
    with open_decoded(path) as stream:
        return not stream.read(_PIECE_BYTES).removeprefix(_BOM).strip(b" \t\r\n\0[]")


def _too_large(limit: int) -> str:
    remedy = "" if limit == MAX_DOCUMENT_BYTES else ". `hermes-otel spans FILE` reads larger ones"
    return f"skipped, as it is over {limit >> 20} MiB{remedy}"


def _skip_line(stream: BinaryIO) -> int:
    """Returns its size."""
    size = 0
    while piece := stream.readline(_PIECE_BYTES):
        size += len(piece)
        if piece.endswith(b"\n"):
            break
    return size


def _of_line(text: bytes, where: str, report: Report) -> Iterator[Document]:
    try:
        try:
            value = loads(text)
        except UnicodeDecodeError:
            value = loads(_text(text, where, report))
    except NestedTooDeeplyError:
        report("oversized_records", f"{where}: skipped, as it is nested too deeply")
    except ValueError:
        if b"}\r{" not in text:
            report("torn_lines", f"{where}: skipped, as it is not whole JSON")
            return
        for line in filter(None, text.split(b"\r")):  # these lines end in a bare CR
            yield from _of_line(line, where, report)
    else:
        yield from _objects(value)


def _indented(data: bytes, place: str, report: Report) -> Iterator[Document]:
    """One document or several, as `jq` prints them. An array is read as far as it is whole."""
    try:  # most are one whole document. As text, one emoji would make it four times as large
        whole = loads(data)
    except ValueError:
        yield from _one_by_one(_text(data.removeprefix(_BOM), place, report), place, report)
    else:
        del data
        for value in whole if isinstance(whole, list) else [whole]:
            yield from _objects(value)


def _one_by_one(text: str, place: str, report: Report) -> Iterator[Document]:
    decode = json.JSONDecoder(strict=False).raw_decode
    position = 0
    while True:
        while text[position : position + 1] in ("[", "]", ",", " ", "\t", "\r", "\n"):
            position += 1
        if position >= len(text):
            return
        try:
            value, position = decode(text, position)
        except (ValueError, RecursionError):
            line = text.count("\n", 0, position) + 1
            report("torn_lines", f"{place}: skipped all from line {line}: not whole JSON")
            return
        yield from _objects(value)


def _text(data: bytes, where: str, report: Report) -> str:
    try:
        return data.decode()
    except UnicodeDecodeError:
        report("bad_bytes", f"{where}: replaced bytes that are not UTF-8")
        return data.decode(errors="replace")


def _objects(value: object) -> list[Document]:
    values = value if isinstance(value, list) else [value]
    return [one for one in values if isinstance(one, dict)]
