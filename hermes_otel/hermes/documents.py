"""The JSON objects in a file, whether it holds lines, an array or one indented document."""

import json
from collections.abc import Callable, Iterator
from typing import Any, BinaryIO

from hermes_otel.hermes.jsontext import NestedTooDeeplyError, loads

MAX_DOCUMENT_BYTES = 256 << 20

_BOM = b"\xef\xbb\xbf"
Document = dict[str, Any]
Report = Callable[[str, str], None]  # takes the name of an anomaly, and what to say of it


def read_documents(stream: BinaryIO, place: str, report: Report) -> Iterator[Document]:
    """A line that cannot be read costs that line alone."""
    begun = False
    number = 0
    while line := stream.readline(MAX_DOCUMENT_BYTES):
        number += 1
        where = f"{place}, line {number}"
        if len(line) == MAX_DOCUMENT_BYTES:
            while line and not line.endswith(b"\n"):
                line = stream.readline(1 << 20)
            report("oversized_records", f"{where}: skipped, as it is over 256 MiB")
            continue
        text = line.removeprefix(_BOM).strip(b" \t\r\n\0")
        if not text or (not begun and not text.startswith((b"{", b"[{", b"[ ")) and text != b"["):
            continue  # blank, or a shell prompt pasted above the first record
        if text in (b"{", b"[") or (not begun and text.startswith(b"[")):
            yield from _indented(line + stream.read(MAX_DOCUMENT_BYTES), place, report)
            return
        begun = True
        try:
            yield from _objects(_loads(text, where, report))
        except NestedTooDeeplyError:
            report("oversized_records", f"{where}: skipped, as it is nested too deeply")
        except ValueError:
            report("torn_lines", f"{where}: skipped, as it is not whole JSON")


def _loads(data: bytes, where: str, report: Report) -> object:
    try:
        return loads(data)
    except UnicodeDecodeError:
        return loads(_text(data, where, report))


def _indented(data: bytes, place: str, report: Report) -> Iterator[Document]:
    """One document or several, as `jq` prints them. An array is read as far as it is whole."""
    text = _text(data.removeprefix(_BOM), place, report)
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
