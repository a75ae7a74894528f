"""A message as the sentences that its writer asserts: no reasoning, code blocks or quotations."""

import re
import unicodedata

from msgspec import Struct

FILE, CODE, ADDRESS, TICK = "¶", "¤", "@", "✓"

# Claims and requests stand near the start or the end of a message. The bounds keep matching linear.
_EDGE_CHARS = 3000
_SENTENCE_CHARS = 500

FENCE = re.compile(r"^[ \t]{0,8}(```|~~~)([^\n]*)(.*?)(?:\1|\Z)", re.S | re.M)
_QUOTATION = re.compile(
    r'"[^"\n]{1,600}"|“[^“”]{1,600}”|«[^«»]{1,600}»|„[^„“]{1,600}“|「[^「」]{1,600}」'
    r"|(?<!\w)'[^'\n]{2,300}'(?!\w)"
)
_SENTENCE_END = re.compile(
    r"[.!?…。！？🌀-🫿](?:"
    r"(?<![🌀-🫿])(?<!e\.g\.)(?<!i\.e\.)(?<!^\d\.)(?<!: \d\.)(?:\s+|(?<=[。！？]))"
    r"|(?<=\w [🌀-🫿]) (?=[A-ZА-Я]))"  # in a chat, an emoji often stands for the full stop
)
_BULLET = re.compile(r"(?:[-*+•]|\d{1,2}[.)、]|#{1,6})\s+")
_TICKS = re.compile(r"\[[xX]\]|[✅✔☑🟢]\ufe0f?")
_NOT_DONE = re.compile(r"\[ \]|[❌✗✘⬜☐⏳🔴]")
_DECORATION = re.compile(r"^[^\w¶¤¿]+|\*+|(?<!\w)_+|_+(?!\w)")
_EXTENSIONS = (
    "md|txt|rst|pdf|docx?|xlsx?|pptx?|od[ts]|[ct]sv|jsonl?|ya?ml|toml|ini|cfg|conf|env|xml|html?"
    "|s?css|py|ipynb|[cm]?jsx?|tsx?|vue|go|rs|rb|php|java|kt|swift|cs|c|h|cpp|sh|ps1|sql|tf|lua|tex"
    "|png|jpe?g|gif|svg|webp|mp[34]|wav|zip|tar|t?gz|log|lock|service|timer|dump|bak|db|ics|parquet"
)
_NAME = r"-A-Za-z0-9_À-ÿА-я@+~."
_BARE_FILE = re.compile(
    rf"(?<![A-Za-z0-9_À-ÿА-я@+~./:-])(?:[{_NAME}/]{{1,200}}\.(?:{_EXTENSIONS})(?![A-Za-z0-9/]|\.\w)"
    rf"|~?(?:/[{_NAME}]{{1,60}}){{2,12}}(?<!\.)|Dockerfile|Makefile|README|\.(?:env|gitignore|\w+rc)\b)"
)
_MAY_NAME_A_FILE = re.compile(r"\.\w|/|Dockerfile|Makefile|README")
# The words in "deploy.example.com" are no part of the sentence.
_DOMAIN = re.compile(r"\.(?:com|org|net|io|dev|eu|uk|fr|de|es|cn|example)\b")
_ADDRESS = re.compile(rf"(?<![!-~])[!-~]{{1,80}}{_DOMAIN.pattern}(?:/[!-~]{{0,300}}\w)?")
_INLINE_CODE = re.compile(r"`([^`\n]{1,300})`")
_CODE_FILE = re.compile(rf"[^\s(=*<]*\.(?:{_EXTENSIONS})|[~.]?/[^\s(=*]+/[^\s(=*]+|\.\w+|\w+file")
# "`npm test` is green" speaks of tests. These three words are in every language's vocabulary.
_CHECKERS = {
    "pytest": re.compile(
        r"(?:\S+ ){0,2}(?:pytest|jest|vitest|rspec|phpunit|unittest)\b|\S+ (?:run )?test\b"
    ),
    "eslint": re.compile(r"(?:\S+ ){0,2}(?:ruff|eslint|mypy|tsc|flake8|clippy|lint)\b"),
    "build": re.compile(r"\S+ (?:run )?build\b"),
}
_PRODUCT = re.compile(r"(?:node|next|vue|nuxt|react|express|three|chart|d3|day|moment)\.js", re.I)


class Sentence(Struct, frozen=True, gc=False):
    raw: str
    text: str  # lower case, without markup; with FILE, CODE and ADDRESS for names
    files: list[str]
    code: list[str]
    listed: bool  # an item of a list or a row of a table
    ticked: bool
    crossed: bool  # marked as failed, or as still to do

    @property
    def question(self) -> bool:
        return self.text.rstrip(" )!").endswith(("?", "？"))

    @property
    def introduces(self) -> bool:
        return self.text.endswith((":", "："))


def folded(text: str) -> str:
    """In lower case, with one spelling for letters and marks that have several."""
    if text.isascii():
        return text.lower()
    return unicodedata.normalize("NFC", text).lower().replace("’", "'").replace("ё", "е")


def without_code(text: str) -> str:
    return FENCE.sub("", text) if "```" in text or "~~~" in text else text


def edges(text: str, chars: int = _EDGE_CHARS) -> str:
    """A long text without its middle."""
    return text if len(text) <= 2 * chars else f"{text[:chars]}\n{text[-chars:]}"


def sentences(text: str) -> list[Sentence]:
    text = edges(without_code(text))
    if '"' in text or " '" in text or not text.isascii():
        text = _QUOTATION.sub(_unquoted, text)
    found = []
    for line in map(str.strip, text.splitlines()):
        if not line or line[0] == ">":
            continue
        bullet = _BULLET.match(line)
        listed = bullet is not None or line[0] == "|"
        if bullet:
            line = line[bullet.end() :]
        elif listed:
            line = " ".join(line.replace("|", " ").split())
        marks = listed, False, False
        if "[" in line or not line.isascii():
            line = _TICKS.sub(TICK, line)
            marks = listed, TICK in line, _NOT_DONE.search(line) is not None
        start = 0
        for end in _SENTENCE_END.finditer(line):
            found.append(_sentence(line[start : end.start() + 1], *marks))
            start = end.end()
        if start < len(line):
            found.append(_sentence(line[start:], *marks))
    return found


def _unquoted(quotation: re.Match[str]) -> str:
    inside = quotation[0][1:-1].strip()
    return f"`{inside}`" if _CODE_FILE.fullmatch(inside) else "“”"


def _sentence(raw: str, listed: bool, ticked: bool, crossed: bool) -> Sentence:
    files: list[str] = []
    code: list[str] = []
    text = raw[:_SENTENCE_CHARS].replace(FILE, "").replace(CODE, "")
    parts = _INLINE_CODE.split(text) if "`" in text else [text]
    for index, part in enumerate(parts):
        if index % 2:
            parts[index] = _placeholder(part, files if _CODE_FILE.fullmatch(part) else None, code)
        elif _MAY_NAME_A_FILE.search(part):
            part = _ADDRESS.sub(ADDRESS, part) if _DOMAIN.search(part) else part
            parts[index] = _BARE_FILE.sub(lambda name: _placeholder(name[0], files, code), part)
    text = "".join(parts)
    if "*" in text or "_" in text or not (text[:1].isalnum() or text[:1] in (FILE, CODE)):
        text = _DECORATION.sub("", text)
    text = " ".join(folded(text).split())
    return Sentence(raw, text, files, code, listed, ticked, crossed)


def _placeholder(name: str, files: list[str] | None, code: list[str]) -> str:
    """What stands for a name, which is noted among the files if it may be one, or else as code."""
    if files is not None and not _PRODUCT.fullmatch(name):
        files.append(name)
        return FILE
    code.append(name)
    return next((word for word, runs in _CHECKERS.items() if runs.match(name)), CODE)
