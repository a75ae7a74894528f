"""Files as people save them (gzip, UTF-16, lines that end in CR), read as plain UTF-8."""

import codecs
import gzip
import io
import zlib
from pathlib import Path
from typing import BinaryIO, cast

_GZIP_MAGIC = b"\x1f\x8b"


def open_decoded(path: Path) -> BinaryIO:
    """A stream of UTF-8. Only a plain file's is seekable."""
    stream: BinaryIO = path.open("rb")
    opening = cast(io.BufferedReader, stream).peek(4)[:4]
    if opening.startswith(_GZIP_MAGIC):
        stream = io.BufferedReader(_Unzipped(stream))
        opening = stream.peek(4)[:4]
    if encoding := _wide_encoding(opening):
        stream = io.BufferedReader(_Recoded(stream, encoding))
    if _has_bare_carriage_returns(cast(io.BufferedReader, stream).peek(1)):
        return io.BufferedReader(_BareCarriageReturns(stream))
    return stream


def read_text(path: Path) -> str:
    with open_decoded(path) as stream:
        return stream.read().decode("utf-8-sig", errors="replace")


def _has_bare_carriage_returns(opening: bytes) -> bool:
    first, newline, rest = opening.partition(b"\n")
    # A shell prompt that was pasted above the records has its own line end.
    lines = rest.rstrip(b"\n") if newline and not first[:1].isdigit() else opening
    return b"\r" in lines[:-1] and b"\n" not in lines and b"\0" not in lines


def _wide_encoding(opening: bytes) -> str | None:
    if opening.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    # Without a mark, the zero half of each ASCII character gives it away.
    zeros = [byte == 0 for byte in opening]
    if zeros == [False, True, False, True]:
        return "utf-16-le"
    return "utf-16-be" if zeros == [True, False, True, False] else None


class _Converted(io.RawIOBase):
    def __init__(self, source: BinaryIO) -> None:
        self._source = source
        self._ready = b""

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        self._ready = self._ready or self._more()
        count = min(len(buffer), len(self._ready))
        buffer[:count], self._ready = self._ready[:count], self._ready[count:]
        return count

    def close(self) -> None:
        self._source.close()
        super().close()

    def _more(self) -> bytes:
        raise NotImplementedError


class _Unzipped(_Converted):
    def __init__(self, source: BinaryIO) -> None:
        super().__init__(source)
        self._archive = gzip.GzipFile(fileobj=source)

    def _more(self) -> bytes:
        try:
            return self._archive.read1(io.DEFAULT_BUFFER_SIZE)
        except EOFError:
            return b""  # cut short: what came before is good, and a torn last line is reported
        except (zlib.error, gzip.BadGzipFile) as error:
            raise OSError(0, f"its gzip data is damaged ({error})") from None


class _BareCarriageReturns(_Converted):
    def _more(self) -> bytes:
        return self._source.read(io.DEFAULT_BUFFER_SIZE).replace(b"\r", b"\n")


class _Recoded(_Converted):
    def __init__(self, source: BinaryIO, encoding: str) -> None:
        super().__init__(source)
        self._decode = codecs.getincrementaldecoder(encoding)(errors="replace").decode

    def _more(self) -> bytes:
        while raw := self._source.read(io.DEFAULT_BUFFER_SIZE):
            if text := self._decode(raw):
                return text.encode()
        return b""
