"""What the name of a field, variable, header or flag says about its value."""

import re
from enum import IntEnum
from functools import lru_cache

from hermes_otel.redact.values import is_path, is_reference, is_stand_in, looks_chosen, looks_opaque

# Every name that says anything holds one of these.
STEMS = (
    *("key", "token", "secret", "pass", "pw", "auth"),
    *("cred", "bearer", "cookie", "jwt", "psk", "salt"),
)


class Says(IntEnum):
    """How strongly the name of a field says that its value is a secret."""

    NOTHING = 0
    MAYBE = 1  # `token_id`, `STRIPE_KEY`: a secret only if the value looks like one
    SHORTHAND = 2  # `pass`, `pw`: a password if the value mixes letters and digits
    TOKEN = 3  # a secret, though parsers and paged APIs use the word too
    SECRET = 4
    PASSWORD = 5  # a secret that may be an ordinary word


_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
# These read the name as lower-case words joined by `_`. The first that is found decides.
_MEANINGS = [
    (says, re.compile(pattern))
    for says, pattern in (
        (
            Says.NOTHING,
            r"(?:^|_)(?:public|pub|cache|sort|primary|foreign|partition|idempotency|session|host)"
            r"_?key$",
        ),
        (
            Says.MAYBE,
            r"_(?:ids?|count|limit|budget|usage|used|burn|size|len|length|index|type|kind|name"
            r"|file|path|dir|url|uri|endpoint|host|port|sock|env|var|field|prefix|mode|method"
            r"|provider|source|pool|helper|scheme|status|state|error|failed|exposed|enabled"
            r"|required|prompt|policy|redaction|at|in|ttl|timeout|expiry|expires|re|pattern"
            r"|header|manager|mgr|match|range|model|class|backend)$"
            r"|^(?:is|has|use|no|redact)_|^(?:max|min|num|next|prev|eos|bos|pad|unk)_token"
            r"|page_token$",
        ),
        (
            Says.PASSWORD,
            r"pass_?(?:word|wort|wd|phrase|code)(?:_|$)|_(?:pass|pwd?)$"
            r"|^(?:(?:require|store|key|bind|root|db)(?:pass|pw)|masterauth)$",
        ),
        (
            Says.SECRET,
            r"secret(?:_|$)|(?:api|access|secret|private|signing|encryption|master|license"
            r"|account|subscription|auth|client)_?key(?:_|$)|key_material"
            r"|(?:access|refresh|auth|api|bot|private)_?token$|authorization$",
        ),
        (Says.TOKEN, r"(?:token|credentials?)(?:_|$)|(?:^|_)o?auth(?:_|$)|(?:bearer|cookie)$"),
        (Says.SHORTHAND, r"(?:^|_)(?:pass|pw|psk)$"),
        (
            Says.MAYBE,
            r"token|secret|passw|auth|cred(?:s$|ential)|(?:^|_|api)(?:keys?|pass|pwd|jwt|salt)$",
        ),
    )
]
_SECRETS_FOLDER = re.compile(r"(?:^|/)(?:run/secrets|\.secrets|\.password-store)/.")
_PLAIN_FILE = re.compile(r"\.?([\w-]+)(?:\.(txt|key|secret|token|pass|pwd?))?")
_LITERALS = frozenset({"true", "false", "none", "null", "nil", "undefined"})


@lru_cache(maxsize=1024)
def judge(name: str) -> Says:
    words = "_".join(_WORD.findall(name)).lower()
    if not any(stem in words for stem in STEMS):
        return Says.NOTHING
    return next((says for says, pattern in _MEANINGS if pattern.search(words)), Says.NOTHING)


def is_secret(says: Says, value: str) -> bool:
    """Whether a literal value must be masked, given what its name says."""
    if says is Says.NOTHING or is_stand_in(value) or value.lower() in _LITERALS:
        return False
    if says is not Says.PASSWORD and is_reference(value):
        return False
    if says < Says.TOKEN:
        chosen = says is Says.SHORTHAND and looks_chosen(value) and " " not in value
        return (chosen or (len(value) >= 12 and looks_opaque(value))) and not is_path(value)
    return True


def is_secret_name(name: str) -> bool:
    says = judge(name[-100:])
    return says >= Says.SHORTHAND or (says is Says.MAYBE and name.upper().endswith("_KEY"))


def is_secret_file(word: str) -> bool:
    path = word.strip("\"')")
    plain = _PLAIN_FILE.fullmatch(path.rpartition("/")[2])
    if (
        plain
        and path != "/etc/passwd"
        and (plain[2] not in (None, "txt") or is_secret_name(plain[1]))
    ):
        return True
    return _SECRETS_FOLDER.search(path) is not None
