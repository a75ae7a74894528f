"""What a shell command or a script does, as far as its text shows."""

import posixpath
import re
import tomllib
from functools import cache, lru_cache
from itertools import pairwise
from pathlib import Path

from msgspec import Struct

_READ_CHARS = 20_000
_SEGMENT_CHARS = 600
_MOST_PATHS = 40

_HEREDOC = re.compile(r"<<-?\s?['\"]?(\w{1,30})['\"]?([^\n]*)\n.*?(?:^\s{0,9}\1$|\Z)", re.S | re.M)
_WORD = r"""(?:[^\s;&|()>'"]+|'[^']*'|"[^"]*"|['"])+"""
_TOKEN = re.compile(rf"\d?>&\d|&?\d?>>?\|?|&&|\|\|?|[;\n&()]|{_WORD}")
_SEPARATORS = {"&&", "||", "|", ";", "\n", "&", "(", ")"}
_PREFIX = re.compile(
    r"\w+=.*|-.*|\d+[smh]?|[{}!]|sudo|env|time|timeout|nohup|nice|xargs|exec|do|then|else|if|until|while",
    re.S,
)
_HARMLESS = {"true", "cd", "echo", "export", "source", "head", "tail", "mkdir"}
_SHELLS = {"sh", "bash", "zsh"}
_COPIERS = {"cp", "mv", "install", "rsync", "ln", "scp"}
_EDITORS = {"sed", "perl", "yq", "awk", "gawk", "ruby"}
_OVERWRITERS = {"tee", "touch", "truncate", "sponge", "ed", "ex", "patch"}
_WRITERS = _COPIERS | _EDITORS | _OVERWRITERS | {"dd", "curl", "wget", "pandoc", "sort"}
_IN_PLACE = re.compile(r"-[a-zE0]{0,3}i|--in-?place")
_INTERPRETER = re.compile(r"python[\d.]*|node|perl|ruby|php")
_LITERAL = re.compile(r"""['"]([^'"\s]{0,200}[./][^'"\s]{1,200})\\?['"]""")
_SHELL_STRING = re.compile(
    r"""(?:run|call|system|Popen|terminal)\((?:command=)?f?("{3}|'{3}|["'])(.{1,2000}?)\1""", re.S
)
_COPY = re.compile(r"""\.(?:copy2?|move)\(['"]([^'"]{1,200})['"], ?['"]([^'".]{1,200})['"]""")
_AS_USER = re.compile(r"sudo(?<!\wsudo) -u \S+")


class Effects(Struct, frozen=True, gc=False):
    actions: frozenset[str]
    written: tuple[str, ...] = ()  # paths, joined to the folder that the command changed to
    parts: int = 1  # the commands in it that could have failed


@cache
def patterns(table: str) -> dict[str, re.Pattern[str]]:
    """One table of effects.toml, compiled."""
    tables = tomllib.loads(Path(__file__).with_name("effects.toml").read_text(encoding="utf-8"))
    return {name: re.compile("|".join(rows), re.M) for name, rows in tables[table].items()}


def matching(table: str, text: str) -> set[str]:
    return {name for name, pattern in patterns(table).items() if pattern.search(text)}


def script_effects(code: str, folder: str = "") -> Effects:
    code = code[:_READ_CHARS]
    actions = matching("code", code)
    if "script" in actions:  # it starts other programs, whose names stand in its strings
        actions |= matching("commands", re.sub(r"""[\s'",\[\]()]+""", " ", code))
    named = _LITERAL.findall(code) if actions & {"write", "script"} else []
    written = [path for path in dict.fromkeys(named[:_MOST_PATHS]) if not _only_read(path, code)]
    written += [posixpath.join(to, posixpath.basename(name)) for name, to in _COPY.findall(code)]
    if "script" in actions:
        for _, command in _SHELL_STRING.findall(code):
            written += command_effects(command.replace("python", " ")).written
    return Effects(frozenset(actions or {"compute"}), _within(folder, written))


def _only_read(path: str, code: str) -> bool:
    """Whether every use of the path, or of a variable that holds it, reads."""
    literal = rf"""(?:Path\()?['"]{re.escape(path)}['"]"""
    variable = re.search(rf"(\w{{1,40}}) ?= ?{literal}\)?\s{{0,9}}(?:$|;)", code, re.M)
    use = rf"(?<![\w./'\"]){variable[1]}\b" if variable else literal
    reading = (
        rf"(?:read\w*|load\w*|copy\w*|print|exists)\({use}"
        rf"""|open\({use}(?:\)(?!\.write)|, ?(?:['"]r[bt]?['"]|encoding))"""
        rf"|{use}\)?\.(?:read|exists)"
    )
    uses = len(re.findall(use, code)) - bool(variable)
    return 0 < uses == len(re.findall(reading, code))


def command_effects(command: str, folder: str = "") -> Effects:
    command = command[:_READ_CHARS]
    actions: set[str] = set()
    written: list[str] = []
    parts = 0
    for words, redirects in _segments(_HEREDOC.sub(r"\2", command) if "<<" in command else command):
        program = words[0].rpartition("/")[2] if words else "true"
        parts += program not in _HARMLESS
        if program == "cd" and len(words) > 1:
            folder = _within(folder, words[1:2])[0]
        elif program in _SHELLS and len(words) > 2 and words[1].endswith("c"):
            inner = command_effects(words[2][:_SEGMENT_CHARS].replace("sh ", " "), folder)
            actions |= inner.actions
            written += inner.written
        elif _INTERPRETER.fullmatch(program) and words[1:2] in ([], ["-"], ["-c"], ["-e"]):
            inner = script_effects(command, folder)
            actions |= inner.actions
            written += inner.written
        elif words:
            actions |= _actions(" ".join(words)[:_SEGMENT_CHARS])
        named = redirects + _targets(program, words) if program in _WRITERS else redirects
        if targets := named and [path for path in named if path[:5] != "/dev/"]:
            actions.add("write")
            written += _within(folder, targets)
    return Effects(frozenset(actions), tuple(written), parts)


@lru_cache(maxsize=256)
def _actions(segment: str) -> set[str]:
    return matching("plain_commands", segment) or matching("commands", segment) or {"script"}


def _segments(command: str) -> list[tuple[list[str], list[str]]]:
    """Each simple command's words, without wrappers such as sudo, and the files it redirects to."""
    segments: list[tuple[list[str], list[str]]] = [([], [])]
    (words, redirects), redirecting = segments[0], False
    for token in _TOKEN.findall(_AS_USER.sub("sudo", command.replace("\\\n", " "))):
        if token in _SEPARATORS:
            segments.append((words := [], redirects := []))
        elif token[-1] in ">|":
            redirecting = True
        elif redirecting:
            redirects.append(token.strip("'\""))
            redirecting = False
        elif ">&" not in token[:3] and (words or not _PREFIX.fullmatch(token)):
            words.append(token[1:-1] if token[0] == token[-1] and token[0] in "'\"" else token)
    return segments


def _targets(program: str, words: list[str]) -> list[str]:
    operands = [word for word in words[1:] if word and word[0] not in "-<"]
    if program in _OVERWRITERS:
        return operands
    if program in _COPIERS and len(operands) > 1:
        *sources, target = operands
        if posixpath.splitext(target)[1] and "." not in target[-2:]:
            return [target]
        return [target, *(posixpath.join(target, posixpath.basename(name)) for name in sources)]
    if program in _EDITORS:
        return operands[1:] if any(map(_IN_PLACE.match, words)) else []
    if program == "dd":
        return [word[3:] for word in operands if word.startswith("of=")]
    flags = ("-o", "--output", "-O") if program == "wget" else ("-o", "--output")
    return [name for flag, name in pairwise(words) if flag in flags and program not in _COPIERS]


def _within(folder: str, paths: list[str]) -> tuple[str, ...]:
    return tuple(
        posixpath.normpath(path if path[:1] in "~$" else posixpath.join(folder, path))
        for path in paths
    )
