"""How Hermes' logs quote the start of a prompt."""

import ast
import re

_QUOTED = re.compile(r"""'(?>[^'\\]+|\\.)*+'|"(?>[^"\\]+|\\.)*+\"""")
_NOT_A_LETTER = re.compile(r"[\W_]+")
_NOT_ASCII_LETTERS = bytes(code for code in range(256) if not bytes([code]).isalnum())
_PREVIEW_CHARS = 80


def unquote(preview: str) -> str:
    """The text of the Python string literal that a log line's `msg=` begins with."""
    found = _QUOTED.match(preview)
    if found is None:
        return preview[1:]
    if "\\" not in found[0]:
        return found[0][1:-1]
    try:
        return str(ast.literal_eval(found[0].replace("\\ ", " ")))
    except (ValueError, SyntaxError):
        return found[0][1:-1]


def gist(prompt: str) -> str:
    """What a prompt and its preview in the log have in common."""
    opening = prompt[:_PREVIEW_CHARS]
    if opening.isascii():
        return opening.encode().translate(None, _NOT_ASCII_LETTERS).decode()
    return _NOT_A_LETTER.sub("", opening)
