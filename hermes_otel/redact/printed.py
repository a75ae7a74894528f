"""Output that is a secret because of the command that printed it, as with `echo $DB_PASSWORD`.

Nothing in such output gives it away. So all of it is masked, and its words are remembered for a
while, since the model's next request and its reply repeat them.

Some commands are known to print one. Any other counts if it speaks of a secret and answers with
nothing but a value, as `jq -r .access_token` does.
"""

import json
import re
from collections.abc import Iterable, Iterator

from hermes_otel.model.events import Row
from hermes_otel.redact.masks import HIDDEN
from hermes_otel.redact.names import Says, judge
from hermes_otel.redact.structure import dump, parse
from hermes_otel.redact.values import is_path, is_reference, looks_chosen, looks_opaque

_REMEMBERED = 256
_LONGEST_READ = 20_000
_WHAT_RUNS = ("command", "code", "data")  # arguments that hold a command line or a program
_WHAT_IS_READ = ("path", "file_path")

_VARIABLE_PRINTERS = re.compile(
    r"\b(?:echo|printf|printenv|print|puts|console\.log|node -p|cat(?= ?<<<))\b([^\n;&|]{1,400})"
)
_VARIABLE = re.compile(
    r"""(?i)(?:\$env:|\$\{?|%(?=\w+%)|\benv(?:iron)?(?:\.get\(|\[|\.)["']?|\bgetenv\(["'])(\w++)(?!:?\+)"""
)
_FILE_PRINTERS = re.compile(r"\b(?:cat|head|tail|less|more|base64|xxd|strings)\b([^\n;&|>]{1,400})")
_SECRETS_FOLDER = re.compile(r"(?:^|/)(?:run/secrets|\.secrets|\.password-store)/.")
_PLAIN_FILE = re.compile(r"\.?([\w-]+)(?:\.(txt|key|secret|token|pass|pwd?))?")
_SAME_COMMAND = r"[^\n;&|]{0,200}"
_SECRET_PRINTERS = re.compile(
    r"(?<![\w.-])(?:"
    r"(?:gh|glab|flyctl|fly) auth token|heroku auth:token|kubectl create token"
    r"|gcloud (?:auth [\w -]{0,30}print-\w+-token|secrets versions access)"
    r"|aws (?:secretsmanager get-secret-value|ecr get-login-password|ssm get-parameter"
    r"|configure get \S*(?:secret|token))"
    r"|az (?:keyvault secret show|account get-access-token)"
    rf"|(?:kubectl|oc){_SAME_COMMAND} get secrets?\b{_SAME_COMMAND} (?:-o|--output|--template)"
    r"|oc whoami (?:-t|--show-token)|systemd-creds decrypt|keepassxc-cli show|lpass show|rbw get"
    r"|vault (?:kv get|read|print token)|op (?:read|item get)|bw get|(?:go)?pass show"
    r"|doppler secrets|secret-tool lookup|keyring get|security find-\w+-password"
    r"|openssl rand|pwgen|wg gen(?:key|psk)|sops (?:-d|--decrypt|decrypt)|ansible-vault view"
    r")"
)
_NAME = re.compile(r"(?<![\w$-])(?:[\w-]{3,100}+(?!=[\w$]|\.[a-z]{1,4}\b(?!['\"]))|\$\w+_FILE\b)")
_OTHER_SIGNS = re.compile(
    rf"/dev/u?random|\b(?:gpg|age) {_SAME_COMMAND}-d|\bsecrets\b|\bkeys list|_PAT\b"
)
_NAMED = re.compile(r"[\w./-]+[=:][^=]|[{\[]")  # the rules for names judge these
_MOST_BARE_LINES = 4
_WORD = re.compile(r"""[^\s"',;|]{6,200}""")
_JSON_STRING = r'(?>[^"\\]++|\\.?)++'  # a log line may cut it anywhere
_QUOTED_OUTPUT = re.compile(rf'("output(?:_preview)?": ?"){_JSON_STRING}')
_QUOTED_ERROR = re.compile(rf'("error": ?"){_JSON_STRING}')


class PrintedSecrets:
    def __init__(self) -> None:
        self._call_ids: dict[str, None] = {}
        self._values: dict[str, None] = {}
        self._pattern: re.Pattern[str] | None = None
        self._unjudged: dict[str, None] = {}  # results that only a log line has told of

    def note(self, call_id: str, arguments: str, result: str) -> bool:
        """Whether the call printed a secret. If so, that is masked from now on."""
        self._unjudged.pop(result, None)
        if not _prints_a_secret(arguments, result):
            return False
        if call_id:
            _remember(self._call_ids, call_id)
        for text in _strings(parse(result) or result):
            self._learn(text[:_LONGEST_READ])
        return True

    def note_unjudged(self, preview: str) -> None:
        _remember(self._unjudged, preview)

    def without_unjudged(self, quote: str) -> str:
        """A finding quotes a log line, or a result that may be no more than a line's preview."""
        source, _, text = quote.partition(": ")
        return without_output(quote) if source == "log" or text in self._unjudged else quote

    def recall(self, rows: Iterable[Row]) -> None:
        asked: dict[str, dict[str, str]] = {}  # each session's last calls
        for row in rows:
            if row.calls:
                calls = (call for call in row.calls if len(call.arguments) <= _LONGEST_READ)
                asked[row.session_id] = {call.id: call.arguments for call in calls}
            elif arguments := asked.get(row.session_id, {}).pop(row.call_id, None):
                self.note(row.call_id, arguments, row.text)

    def mask_responses(self, messages: object) -> None:
        """In OpenTelemetry's form of a model's input: the results of those same calls."""
        printed = self._call_ids
        for message in messages if printed and isinstance(messages, list) else ():
            for part in message.get("parts", ()) if isinstance(message, dict) else ():
                if isinstance(part, dict) and "response" in part and part.get("id") in printed:
                    part["response"] = HIDDEN

    def mask_repeats(self, text: str) -> str:
        return self._pattern.sub(HIDDEN, text) if self._pattern else text

    def _learn(self, output: str) -> None:
        # What follows the `=` of a setting, but not that of base64.
        words = [word.partition("=")[2].lstrip("=") or word for word in _WORD.findall(output)]
        alone = len(output.split()) == 1 and len(output) >= 8
        for word in words:
            if _looks_secret(word) or (alone and not is_path(word)):
                for form in (word, json.dumps(word)[1:-1]) if len(word) >= 6 else ():
                    _remember(self._values, form)
        longest_first = sorted(self._values, key=len, reverse=True)
        self._pattern = (
            re.compile("|".join(map(re.escape, longest_first))) if self._values else None
        )


def masked_result(result: str) -> str:
    value = parse(result)
    return HIDDEN if value is None else dump(_masked(value))


def without_output(logged: str) -> str:
    """A log line quotes what a command printed but not the command, so nothing can judge it."""
    masked, outputs = _QUOTED_OUTPUT.subn(rf"\1{HIDDEN}", logged)
    # A script's error is the end of what it printed.
    return _QUOTED_ERROR.sub(rf"\1{HIDDEN}", masked) if outputs else logged


def _prints_a_secret(arguments: str, result: str) -> bool:
    given = parse(arguments)
    if not isinstance(given, dict):
        return False
    texts = {name: value for name, value in given.items() if isinstance(value, str)}
    commands = [texts[name][:_LONGEST_READ] for name in _WHAT_RUNS if name in texts]
    return (
        any(_is_secret_file(texts.get(name, "")) for name in _WHAT_IS_READ)
        or any(map(_command_prints, commands))
        or (bool(commands) and _is_bare_value(result) and any(map(_speaks_of_a_secret, commands)))
    )


def _speaks_of_a_secret(command: str) -> bool:
    """Not one that it merely hands to a program, in a variable or a header."""
    names = (name.removesuffix("_FILE") for name in _NAME.findall(command))
    asked_for = (name for name in names if name.lower() not in ("authorization", "bearer"))
    return any(map(_is_secret_name, asked_for)) or _OTHER_SIGNS.search(command) is not None


def _is_bare_value(result: str) -> bool:
    fields = parse(result) if len(result) <= _LONGEST_READ else {}
    output = fields.get("output") if isinstance(fields, dict) else result
    lines = output.strip().splitlines() if isinstance(output, str) else []
    if len(lines) > _MOST_BARE_LINES or any(" " in line for line in lines):
        return False
    values = (line for line in lines if len(line) >= 8 and not _NAMED.match(line))
    return any(_looks_secret(value) and not is_reference(value) for value in values)


def _looks_secret(word: str) -> bool:
    return (looks_chosen(word) or looks_opaque(word)) and not is_path(word)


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


def _strings(result: object) -> Iterator[str]:
    pending = [result]
    while pending:
        value = pending.pop()
        if isinstance(value, str):
            yield value
        elif isinstance(value, dict):
            pending += (item for name, item in value.items() if name != "status")
        elif isinstance(value, list):
            pending += value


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
