"""Cut the middle out of a long text, so that JSON around it usually stays valid."""

import re

MARK = " [shortened] "
_WORD = re.compile(r"[\w+/=.-]{0,256}")
_LONGEST_ESCAPE = 12


class Ends(str):
    """The two ends of a text that was too long to load."""

    whole_chars: int


def shortened(text: str, keep: int) -> str:
    if len(text) <= keep:
        return text
    return spliced(text[: keep * 3 // 4], text[-(keep // 4) :])


def spliced(head: str, tail: str) -> str:
    """Neither side ends inside an escape, nor inside a word, which might be half a secret."""
    head = head[: len(head) - _word_length(head[:-257:-1])]
    if "\\" in head[-_LONGEST_ESCAPE:]:
        head = head[: head.rindex("\\")].rstrip("\\")
    tail = tail.lstrip("\\")[1:]
    return head + MARK + tail[_word_length(tail) :]


def _word_length(text: str) -> int:
    found = _WORD.match(text)
    return found.end() if found else 0
