"""What a value looks like: a stand-in, an example, or something a machine drew at random."""

import re

_STAND_IN = re.compile(
    r"""
      \W{0,3} | \*+ | \d+:\*\*\* | \+\d{1,3}\*{4}\d{2,4}        # nothing, or masked already
    | .{6}\.\.\..{4} | \[REDACTED(?:\ [A-Z ]+)?\]? | «redacted[^»]{0,30}»
    | \$[A-Z][A-Z_]* | \$[a-z]+_[a-z_]+ | \$\{\w+\}? | \$\([a-z]+(?:\ .*)?   # a variable
    | \$?\{\{(?:[ .][\w .|-]*|[A-Za-z_.]+)?\}{0,2} | \{[A-Za-z_.]*(?:![rs])?\}?
    | (?:(?:Basic|Bearer|Digest)\ ?)?(?::?%[sr]|:?\{(?:\d|[a-z_]*)\}){0,4}           # a template
    | %\(\w+\)s? | %[A-Z_]+% | <[A-Za-z_ -]+>
    | !(?:secret|vault|env_var|Ref|Sub|GetAtt)                               # a YAML tag
    | (?:os\.getenv|os\.environ|process\.env|\$ENV\{).*
    """,
    re.VERBOSE | re.ASCII,
)
_EXAMPLE = re.compile(
    r"example|sample|placeholder|your|dummy|redacted|change.?me|replace|insert|not.?a?.?real"
    r"|x{4}|\*{3}|\.{3}|…|0{8}|abcdef|123456|deadbeef|[_-]here$"
    r"|SflKxwRJSMeKKF2QT4",  # the signature of the token in every JWT tutorial
    re.IGNORECASE,
)
_RUN = re.compile(r"[A-Za-z0-9]{8,}")
_DIGITS_WITHIN = re.compile(r"[A-Za-z]\d++[A-Za-z]++\d++[A-Za-z]")
_LONG_RUN = re.compile(r"[a-z]{18}|[A-Z]{18}|\d{21}")
_PIECE = re.compile(r"[A-Z]?[a-z]+|[A-Z]+|[0-9]+")
_PATH = re.compile(r"(?:~|\.\.?)/|/[A-Z]?[a-z_.-]{3,}/|[A-Za-z]:\\")
_REFERENCE = re.compile(
    r"[=^~<>]{0,2}v?\d{1,4}(?:\.\d{1,4}){1,3}(?:[-.]?(?:a|b|rc|alpha|beta|post)[.\d]{0,4})?"
    r"|[\w.~-]{0,40}(?:/[\w.-]{1,40}){1,12}"
    r"\.(?:c(?:fg|onf|rt)|db|en[cv]|gpg|ini|[jt]s|json|key|md|p12|pem|pkl|py|toml|txt|xml|ya?ml)"
)
_ENOUGH_TO_JUDGE = 128


def is_stand_in(value: str) -> bool:
    """A mask, a variable or a blank to fill in: there is nothing to hide."""
    return _STAND_IN.fullmatch(value) is not None


def is_path(value: str) -> bool:
    return _PATH.match(value) is not None


def is_reference(value: str) -> bool:
    """A version, as in `google-auth==2.29.0`, or the name of a file that holds the secret."""
    return _REFERENCE.fullmatch(value) is not None


def is_example(value: str) -> bool:
    return _EXAMPLE.search(value) is not None


def looks_random(value: str) -> bool:
    """Words change between letters, capitals and digits seldom; random text does so all along."""
    runs = "-".join(_RUN.findall(value, 0, _ENOUGH_TO_JUDGE))
    pieces = _PIECE.findall(runs)
    if len(pieces) < 4:
        return False
    return sum(map(len, pieces)) < 3.6 * len(pieces) or _DIGITS_WITHIN.search(runs) is not None


def looks_opaque(value: str) -> bool:
    """Random, or with a run of letters or digits that is too long for a word or a count."""
    return looks_random(value) or _LONG_RUN.search(value, 0, _ENOUGH_TO_JUDGE) is not None


def looks_real(value: str) -> bool:
    """Long and random enough to have been issued by a service."""
    return len(value) >= 16 and looks_random(value) and not is_example(value)


def looks_chosen(value: str) -> bool:
    """Letters and digits together, as in a password that a person made up."""
    return len(value) >= 6 and any(map(str.isdigit, value)) and any(map(str.isalpha, value))
