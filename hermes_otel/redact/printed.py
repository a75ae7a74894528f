"""Output that is a secret because of the command that printed it, as with `echo $DB_PASSWORD`.

Nothing in such output gives it away. So all of it is masked, and its words are remembered for a
while, since the model's next request and its reply repeat them.
"""

import json
import re
from collections.abc import Iterable, Iterator

from hermes_otel.model.events import Row
from hermes_otel.redact.masks import HIDDEN
from hermes_otel.redact.names import Says, judge
from hermes_otel.redact.structure import dump, parse
from hermes_otel.redact.values import is_path, looks_chosen, looks_opaque

_REMEMBERED = 256
_LONGEST_READ = 20_000
_WHAT_RUNS = ("command", "code", "data")  # arguments that hold a command line or a program
_WHAT_IS_READ = ("path", "file_path")

_VARIABLE_PRINTERS = re.compile(r"\b(?:echo|printf|printenv|print|console\.log)\b([^\n;&|]{1,400})")
_VARIABLE = re.compile(
    r"""(?:\$\{?|\benv(?:iron)?(?:\.get\(|\[|\.)["']?|\bgetenv\(["'])(\w++)(?!:?\+)"""
)
_FILE_PRINTERS = re.compile(r"\b(?:cat|head|tail|less|more|base64|xxd|strings)\b([^\n;&|>]{1,400})")
_SECRETS_FOLDER = re.compile(r"(?:^|/)(?:run/secrets|\.secrets|\.password-store)/.")
_PLAIN_FILE = re.compile(r"\.?([\w-]+)(?:\.(txt|key|secret|token|pass|pwd?))?")
_SAME_COMMAND = r"[^\n;&|]{0,200}"
_SECRET_PRINTERS = re.compile(
    r"(?<![\w./-])(?:"
    r"(?:gh|glab|flyctl|fly) auth token|heroku auth:token|kubectl create token"
    r"|gcloud (?:auth [\w -]{0,30}print-\w+-token|secrets versions access)"
    r"|aws (?:secretsmanager get-secret-value|ecr get-login-password|ssm get-parameter"
    r"|configure get \S*(?:secret|token))"
    r"|az (?:keyvault secret show|account get-access-token)"
    rf"|(?:kubectl|oc){_SAME_COMMAND} get secrets?\b{_SAME_COMMAND} (?:-o|--output|--template)"
    r"|vault (?:kv get|read|print token)|op (?:read|item get)|bw get|(?:go)?pass show"
    r"|doppler secrets|secret-tool lookup|keyring get|security find-\w+-password"
    r"|openssl rand|pwgen|wg gen(?:key|psk)|sops (?:-d|--decrypt|decrypt)|ansible-vault view"
    r")"
)
_WORD = re.compile(r"""[^\s"',;|]{6,200}""")


class PrintedSecrets:
    def __init__(self) -> None:
        self._call_ids: dict[str, None] = {}
        self._values: dict[str, None] = {}
        self._pattern: re.Pattern[str] | None = None

    def masked_result(self, call_id: str | None, arguments: str, result: str) -> str:
        if not prints_a_secret(arguments):
            return result
        value = parse(result)
        if call_id:
            _remember(self._call_ids, call_id)
        for text in _strings(result if value is None else value):
            self._learn(text[:_LONGEST_READ])
        return HIDDEN if value is None else dump(_masked(value))

    def recall(self, rows: Iterable[Row]) -> None:
        printing: dict[str, str] = {}
        for row in rows:
            printing |= {c.id: c.arguments for c in row.calls if prints_a_secret(c.arguments)}
            if arguments := printing.pop(row.call_id, None):
                self.masked_result(row.call_id, arguments, row.text)

    def mask_responses(self, messages: object) -> None:
        """In OpenTelemetry's form of a model's input: the results of those same calls."""
        for message in messages if self._call_ids and isinstance(messages, list) else ():
            for part in message.get("parts", ()) if isinstance(message, dict) else ():
                if "response" in part and part.get("id") in self._call_ids:
                    part["response"] = HIDDEN

    def mask_repeats(self, text: str) -> str:
        return self._pattern.sub(HIDDEN, text) if self._pattern else text

    def _learn(self, output: str) -> None:
        words = [word.partition("=")[2] or word for word in _WORD.findall(output)]
        alone = len(output.split()) == 1 and len(output) >= 8
        for word in words:
            if (alone or looks_chosen(word) or looks_opaque(word)) and not is_path(word):
                for form in (word, json.dumps(word)[1:-1]) if len(word) >= 6 else ():
                    _remember(self._values, form)
        longest_first = sorted(self._values, key=len, reverse=True)
        self._pattern = (
            re.compile("|".join(map(re.escape, longest_first))) if self._values else None
        )


def prints_a_secret(arguments: str) -> bool:
    given = parse(arguments)
    if not isinstance(given, dict):
        return False
    texts = {name: value for name, value in given.items() if isinstance(value, str)}
    return any(_is_secret_file(texts.get(name, "")) for name in _WHAT_IS_READ) or any(
        _command_prints(texts[name][:_LONGEST_READ]) for name in _WHAT_RUNS if name in texts
    )


def _command_prints(command: str) -> bool:
    for printer in _VARIABLE_PRINTERS.finditer(command):
        names = printer[1].split() if "printenv" in printer[0] else _VARIABLE.findall(printer[1])
        if any(map(_is_secret_name, names)):
            return True
    files = (word for found in _FILE_PRINTERS.findall(command) for word in found.split())
    return any(map(_is_secret_file, files)) or _SECRET_PRINTERS.search(command) is not None


def _is_secret_name(name: str) -> bool:
    says = judge(name[-100:])
    return says >= Says.SHORTHAND or (says is Says.MAYBE and name.upper().endswith("_KEY"))


def _is_secret_file(word: str) -> bool:
    path = word.strip("\"')")
    plain = _PLAIN_FILE.fullmatch(path.rpartition("/")[2])
    if (
        plain
        and path != "/etc/passwd"
        and (plain[2] not in (None, "txt") or _is_secret_name(plain[1]))
    ):
        return True
    return _SECRETS_FOLDER.search(path) is not None


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        for name, item in value.items():
            yield from _strings(item) if name != "status" else ()
    elif isinstance(value, list):
        for item in value:
            yield from _strings(item)


def _masked(value: object) -> object:
    """Exit codes and counts stay."""
    if isinstance(value, dict):
        return {name: item if name == "status" else _masked(item) for name, item in value.items()}
    return HIDDEN if value and isinstance(value, str | list) else value


def _remember(recent: dict[str, None], key: str) -> None:
    recent.pop(key, None)
    recent[key] = None
    if len(recent) > _REMEMBERED:
        del recent[next(iter(recent))]
