"""Output that is a secret because of the command that printed it, as with `echo $DB_PASSWORD`.

Nothing in such output gives it away. So all of it is masked, and its words are remembered for a
while, since the model's next request and its reply repeat them.

Some commands are known to print one. Any other counts if it speaks of a secret and answers with
nothing but a value, as `jq -r .access_token` does. Among other output, only that value is masked.
"""

import json
import re
from collections.abc import Iterable, Iterator

from hermes_otel.model.events import Row
from hermes_otel.redact.masks import HIDDEN
from hermes_otel.redact.names import is_secret_file, is_secret_name
from hermes_otel.redact.structure import FILE_TEXT, dump, is_about_a_secret_file, parse
from hermes_otel.redact.values import is_path, is_reference, looks_chosen, looks_opaque, looks_real

_REMEMBERED = 256
_LONGEST_READ = 20_000
_WHAT_RUNS = ("command", "code", "data")  # arguments that hold a command line or a program
_NOT_OUTPUT = ("status", "session_id", "command")  # fields of a result

_VARIABLE_PRINTERS = re.compile(
    r"\b(?:echo|printf|printenv|print|puts|console\.log|node -p|cat(?= ?<<<))\b([^\n;&|]{1,400})"
)
_VARIABLE = re.compile(
    r"""(?i)(?:\$env:|\$\{?|%(?=\w+%)|\benv(?:iron)?(?:\.get\(|\[|\.)["']?|\bgetenv\(["'])(\w++)(?!:?\+)"""
)
_COPY = re.compile(r"""(?<!\w)(\w{1,64}+)(?:: ?str)? ?= ?"?(?:os\.|process\.)?""")
_INNER_CALL = re.compile(r"\b(?!str\(|repr\(|format\()\w++\([^()]*\)")
_USED = re.compile(r"\$\{?(\w++)(?!:?\+)|[({,+%] ?(\w++)(?= ?[,)}+.!])")
_FILE_PRINTERS = re.compile(r"\b(?:cat|head|tail|less|more|base64|xxd|strings)\b([^\n;&|>]{1,400})")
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
    # These can take the names off a whole file of settings.
    rf"|\b(?:cut|awk|sed) {_SAME_COMMAND}\.env\b|\bcat \S{{0,200}}\.env\S* ?\| ?(?:cut|awk|sed) "
)
_NAMED = re.compile(r"[\w./-]+[=:][^=]|[{\[]")  # the rules for names judge these
_MOST_BARE_LINES = 4
_LONE_VALUE = re.compile(r"""^"?([^\s"]{8,200})"?\r?$""", re.MULTILINE)
_FILE_OR_HOST = re.compile(r"[\w./@-]*\.\w{1,8}|[a-z\d]+(?:[_/.-][a-z\d]+)+/?|.*:")
_MIXED_CASE = re.compile(r"[a-z][A-Z]")
_WORD = re.compile(r"""[^\s"',;|]{6,200}""")
_JSON_STRING = r'(?>[^"\\]++|\\.?)++'  # a log line may cut it anywhere
_ESCAPED_BREAK = re.compile(r"\\[nr]")
_QUOTED_OUTPUT = re.compile(rf'("output(?:_preview)?": ?"){_JSON_STRING}')
_QUOTED_ERROR = re.compile(rf'("error": ?"){_JSON_STRING}')


class PrintedSecrets:
    def __init__(self) -> None:
        self._call_ids: dict[str, str] = {}
        self._values: dict[str, str] = {}
        self._pattern: re.Pattern[str] | None = None
        self._in_background: dict[str, str] = {}  # commands about a secret, by Hermes' process id
        self._unjudged: dict[str, str] = {}  # results that only a log line has told of

    def note(self, call_id: str, arguments: str, result: str) -> bool:
        """Whether the call printed a secret. If so, that is masked from now on."""
        self._unjudged.pop(result, None)
        given = parse(arguments)
        if not isinstance(given, dict):
            return False
        commands = self._commands(given, result)
        if is_about_a_secret_file(given):
            self._learn("\n".join(str(given.get(name, "")) for name in FILE_TEXT)[:_LONGEST_READ])
        elif not any(map(_command_prints, commands)):
            values = _lone_values(output := _output(result)) if commands else []
            if not (values and any(map(_speaks_of_a_secret, commands))):
                return False
            if not _is_all_values(output):
                self._learn("\n".join(filter(_stands_out, values)))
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

    def _commands(self, given: dict[str, object], result: str) -> list[str]:
        """What ran. The output of a command in the background comes with a later call."""
        texts = (given.get(name) for name in _WHAT_RUNS)
        commands = [text[:_LONGEST_READ] for text in texts if isinstance(text, str)]
        if not (given.get("background") or "session_id" in given):
            return commands
        fields = parse(result)
        fields = fields if isinstance(fields, dict) else {}
        process = str(given.get("session_id") or fields.get("session_id"))
        if "session_id" in given:
            started = self._in_background.get(process) or fields.get("command")
            return [*commands, started[:_LONGEST_READ]] if isinstance(started, str) else commands
        for command in commands:
            if _command_prints(command) or _speaks_of_a_secret(command):
                _remember(self._in_background, process, command)
        return commands

    def _learn(self, output: str) -> None:
        if not output.strip():
            return
        # What follows the `=` of a setting, but not that of base64.
        words = [word.partition("=")[2].lstrip("=") or word for word in _WORD.findall(output)]
        alone = len(output.split()) == 1 and len(output) >= 8
        lone = set(_LONE_VALUE.findall(output))
        for word in words:
            chosen = word in lone and _is_run_of_words(word)
            if chosen or _looks_secret(word) or (alone and not is_path(word)):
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
    """A log line quotes what a command printed but not the command, so only plain words stay."""
    masked, outputs = _QUOTED_OUTPUT.subn(_unless_plain, logged)
    # A script's error is the end of what it printed.
    return _QUOTED_ERROR.sub(_unless_plain, masked) if outputs else logged


def _unless_plain(quoted: re.Match[str]) -> str:
    text = _ESCAPED_BREAK.sub("\n", quoted[0].removeprefix(quoted[1]))
    alone = any(len(line.split()) == 1 for line in text.splitlines())
    words = (word.partition("=")[2].lstrip("=") or word for word in _WORD.findall(text))
    doubtful = alone or any(_looks_secret(word) or _is_run_of_words(word) for word in words)
    return quoted[1] + HIDDEN if doubtful else quoted[0]


def _speaks_of_a_secret(command: str) -> bool:
    """Not one that it merely hands to a program, in a variable or a header."""
    names = (name.removesuffix("_FILE") for name in _NAME.findall(command))
    asked_for = (name for name in names if name.lower() not in ("authorization", "bearer"))
    return any(map(is_secret_name, asked_for)) or _OTHER_SIGNS.search(command) is not None


def _output(result: str) -> str:
    fields = parse(result)
    if not isinstance(fields, dict):
        return result[:_LONGEST_READ].strip()
    return str(fields.get("output") or fields.get("output_preview") or "")[:_LONGEST_READ].strip()


def _lone_values(output: str) -> list[str]:
    """The lines that are one word, which could be a secret."""
    values = (word for word in _LONE_VALUE.findall(output) if not _NAMED.match(word))
    return [value for value in values if _looks_secret(value) and not is_reference(value)]


def _is_all_values(output: str) -> bool:
    return " " not in output and output.count("\n") < _MOST_BARE_LINES


def _stands_out(value: str) -> bool:
    """Among other output, a word with a digit is most often the name of a file, host or branch."""
    return not _FILE_OR_HOST.fullmatch(value) or ("." not in value and looks_real(value))


def _is_run_of_words(word: str) -> bool:
    """As a password of letters is. One short word is too common to mask wherever it stands."""
    return word.isalpha() and (len(word) >= 12 or _MIXED_CASE.search(word) is not None)


def _looks_secret(word: str) -> bool:
    return (looks_chosen(word) or looks_opaque(word)) and not is_path(word)


def _command_prints(command: str) -> bool:
    copies: set[str] | None = None
    for printer in _VARIABLE_PRINTERS.finditer(command):
        names = printer[1].split() if "printenv" in printer[0] else _VARIABLE.findall(printer[1])
        if any(map(is_secret_name, names)):
            return True
        copies = _copies_of_secrets(command) if copies is None else copies
        if copies and not copies.isdisjoint(_shown_variables(printer[1])):
            return True
    files = (word for found in _FILE_PRINTERS.findall(command) for word in found.split())
    return any(map(is_secret_file, files)) or _SECRET_PRINTERS.search(command) is not None


def _copies_of_secrets(command: str) -> set[str]:
    """The variables that are set from a secret one, as in `pw = os.environ["DB_PASSWORD"]`."""
    sources = ((copy[1], _VARIABLE.match(command, copy.end())) for copy in _COPY.finditer(command))
    return {name for name, source in sources if source and is_secret_name(source[1])}


def _shown_variables(printed: str) -> set[str]:
    """Not those that are only handed to a function, as in `print(len(pw))`."""
    calls = 1
    while calls:
        printed, calls = _INNER_CALL.subn("", printed)
    return {shell or code for shell, code in _USED.findall(printed)}


def _strings(result: object) -> Iterator[str]:
    pending = [result]
    while pending:
        value = pending.pop()
        if isinstance(value, str):
            yield value
        elif isinstance(value, dict):
            pending += (item for name, item in value.items() if name not in _NOT_OUTPUT)
        elif isinstance(value, list):
            pending += value


def _masked(value: object) -> object:
    """Exit codes and counts stay."""
    if isinstance(value, dict):
        return {
            name: item if name in _NOT_OUTPUT else _masked(item) for name, item in value.items()
        }
    return HIDDEN if value and isinstance(value, str | list) else value


def _remember(recent: dict[str, str], key: str, value: str = "") -> None:
    recent.pop(key, None)
    recent[key] = value
    if len(recent) > _REMEMBERED:
        del recent[next(iter(recent))]
