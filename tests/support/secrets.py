"""Made-up secrets. They are built at run time, so that no scanner finds one in the repository."""

import base64
import importlib.util
import random
import string
import textwrap

from tests.support.outside import tool_environment

ALNUM = string.ascii_letters + string.digits
WINDOW = 8  # Hermes' mask keeps six characters in a row at most


def noise(seed, length=28, alphabet=ALNUM):
    return "".join(random.Random(seed).choices(alphabet, k=length))


def jwt(seed):
    parts = (b'{"alg":"HS256","typ":"JWT"}', f'{{"sub":"{noise(seed, 12)}"}}'.encode())
    encoded = [base64.urlsafe_b64encode(part).decode().rstrip("=") for part in parts]
    return ".".join([*encoded, noise(f"{seed} signature", 43)])


def key_lines(seed, size=205):
    return textwrap.wrap(base64.b64encode(random.Random(seed).randbytes(size)).decode(), 64)


def armour(edge, kind="RSA "):
    return f"-----{edge} {kind}PRIVATE" + " KEY-----"


def private_key(seed, kind="RSA "):
    return "\n".join([armour("BEGIN", kind), *key_lines(seed), armour("END", kind)])


def shows(secret, text, window=WINDOW):
    """Whether the text holds the secret, or `window` of its characters in a row."""
    # Any such run holds one of these pieces whole, and they are far fewer to search for.
    size = max(1, min(window, len(secret)) // 2)
    pieces = (secret[at : at + size] for at in range(0, len(secret) - size + 1, size))
    if not any(piece in text for piece in pieces):
        return False
    starts = range(max(1, len(secret) - window + 1))
    return any(secret[at : at + window] in text for at in starts)


def hermes_redactor(version):
    """The redaction module of a real Hermes, which needs only the standard library."""
    [path] = tool_environment(f"hermes-{version}").glob("lib/*/site-packages/agent/redact.py")
    spec = importlib.util.spec_from_file_location("hermes_redactor", path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
