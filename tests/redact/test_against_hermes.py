"""Differential tests, with the redactors of real Hermes installations as the oracle."""

import json
import random
import re
import string
import subprocess

import pytest

from hermes_otel.redact import redact
from tests.support.outside import missing, program, tool_environment
from tests.support.secrets import ALNUM, hermes_redactor, jwt, noise, private_key, shows

HEADER = "2026-07-21 09:42:11,204 INFO [20260721_094211_ab12cd] tools.terminal: "
SURROUNDINGS = ("{}", HEADER + "{}", HEADER + "got {} from the server", "first\n{}\nlast", "  {}")

# `@@` stands for the secret.
FORMS = (
    "MY_TOKEN=@@",
    "OPENAI_API_KEY=@@",
    "PGPASSWORD=@@",
    "DB_PASSWD='@@'",
    'SECRET_KEY_BASE="@@"',
    "export AWS_SECRET_ACCESS_KEY=@@",
    "GOOGLE_CREDENTIALS=@@",
    "NPM_AUTH=@@",
    "APIKEY_2=@@",
    "password=@@",
    "client_secret=@@",
    "spring.datasource.password=@@",
    "app.api-key=@@",
    "password: @@",
    "bot_token: @@",
    "api key: @@",
    '{"password": "@@"}',
    '{"apiKey": "@@", "n": 1}',
    '{"refresh_token": "@@"}',
    '{"bearer": "@@"}',
    '{"key_material": "@@"}',
    '{"secret_input": "@@"}',
    "Authorization: Bearer @@",
    "proxy-authorization: Basic @@",
    "Authorization: token @@",
    "Authorization: Splunk @@",
    "x-api-key: @@",
    "X-Auth-Token: @@",
    "postgres://app:@@@db.example.test/x",
    "mongodb+srv://app:@@@db.example.test",
    "amqp://app:@@@queue.example.test",
    "https://@@@git.example.test/a.git",
)
# Hermes 0.19 leaves these alone, or respaces them: only the secret's absence can be compared.
OTHER_FORMS = (
    "MY_TOKEN = @@",
    "NEXT_AUTH_SECRET=@@",
    '{"token":"@@"}',
    '{"token" :\n  "@@"}',
    "Authorization: @@",
    "https://app:@@@example.test/",
    "a=1&code=@@&b=2",
    "code=@@&b=2",
    "key=@@&b=2",
    *(
        f"https://example.test/a?b=1&{name}=@@&c=2"
        for name in ("token", "id_token", "code", "session", "KEY", "jwt", "X-Amz-Signature")
    ),
)


def vendor_keys(rng):
    """One for each pattern that Hermes has, so that a new release's additions fail here."""
    for pattern in hermes_redactor("0.19.0")._PREFIX_PATTERNS:
        prefix, members, least = re.fullmatch(r"(.*)\[(.*)\]\{(\d+),?\}", pattern).groups()
        alphabet = re.findall(f"[{members}]", string.printable)
        extra = rng.choice((0, 5, 30)) if "," in pattern else 0
        body = noise(rng.random(), int(least) + extra - 1, alphabet) + "7"
        prefix = re.sub(r"\[(\w+)\]", lambda choice: rng.choice(choice[1]), prefix)
        yield prefix.replace(r"\d+", "1").replace("\\", "") + body


# What Hermes 0.20 to 0.22 mask as well.
LATER_FORMS = (
    *("DB_PASS=@@", "MYSQL_PW=@@", "SERVICE_KEY=@@", "KEY=@@", "ROOT_PW_2 = '@@'"),
    *("openai_key=@@", "smtp_pass=@@", "db_pw=@@", "12|password=@@", "7|  api_key: @@"),
    *("{'password': '@@'}", "{'private_key': b'@@'}", "{'MY_CREDENTIALS': '@@'}"),
    r'{"body": "{\"token\": \"@@\"}"}',
    "https://example.test/a?sig=@@",
)
# Hermes' redactor as a filter. It is a third party's packaging, so it runs with no network.
FILTER = """
import json, sys
from agent.redact import _PREFIX_PATTERNS, redact_sensitive_text
texts = json.load(sys.stdin)
json.dump([redact_sensitive_text(t, force=True) for t in texts] or _PREFIX_PATTERNS, sys.stdout)
"""


def hermes_0_22(texts):
    """What it makes of each text; or, given none, its vendor patterns."""
    python = tool_environment("hermes-0.22.2") / "bin/python"
    command = [program("unshare"), "--map-root-user", "--net", python, "-c", FILTER]
    done = subprocess.run(command, input=json.dumps(texts), capture_output=True, text=True)
    return json.loads(done.stdout) if done.stdout else missing(f"no namespace: {done.stderr}")


def later_secrets(rng):
    for pattern in hermes_0_22([]):
        prefix = re.match(r"[\w-]+", pattern)[0]
        if prefix.startswith(("gl", "GR", "pk-", "sk-", "am_")):
            yield from (prefix + noise(rng.random(), length) + "7" for length in (10, 20, 40))
    body = noise("split", 36)
    yield f"sk-{body[:5]}.{body[5:20]}.{body[20:]}"
    yield f"{noise('id', 32, '0123456789abcdef')}.{body[:16]}"
    for cut in (1, 3, 12):
        for gap in ("\x1b", "\u200b", "\ufeff", "\x00", "\n", "\r\n", "\t"):
            yield f"ghp_{body[:cut]}{gap}{body[cut:]}"


def shaped_secrets(rng):
    yield from vendor_keys(rng)
    yield jwt(rng.random())
    yield f"{rng.randrange(10**8, 10**10)}:AA{noise(rng.random(), 33)}"


def opaque_secrets(rng, alphabets):
    for alphabet in alphabets:
        for length in (9, 12, 17, 18, 40, 200):
            yield noise(rng.random(), length, alphabet)


def cases(seed, forms, alphabets):
    rng = random.Random(seed)
    shaped = list(shaped_secrets(rng))
    for surrounding in SURROUNDINGS:
        for secret in [*shaped, private_key(seed), f"+{rng.randrange(10**9, 10**12)}"]:
            yield secret, surrounding.format(secret)
        for form in forms:
            for secret in [*opaque_secrets(rng, alphabets), *rng.sample(shaped, 4), *shaped[-2:]]:
                yield secret, surrounding.format(form.replace("@@", secret, 1))


@pytest.mark.parametrize("version", ["0.13.0", "0.16.0", "0.19.0"])
def test_whatever_hermes_masks_is_masked(version):
    oracle = hermes_redactor(version).redact_sensitive_text
    alphabets = (ALNUM, string.ascii_lowercase, string.digits, "0123456789abcdef")
    alphabets += (ALNUM + "+/=_-.", ALNUM + "!$%^*(),;:~")
    masked_by_hermes = [
        (secret, text)
        for secret, text in cases(version, FORMS + OTHER_FORMS, alphabets)
        if not shows(secret.rpartition(":AA")[2], oracle(text, force=True))
    ]
    assert len(masked_by_hermes) > 4000
    missed = [t for secret, t in masked_by_hermes if shows(secret.rpartition(":AA")[2], redact(t))]
    assert missed == []


def test_whatever_hermes_0_22_masks_is_masked():
    alphabets = (ALNUM, "0123456789abcdef", ALNUM + "+/=_-.")
    given = list(cases("0.22", FORMS + OTHER_FORMS + LATER_FORMS, alphabets))
    later = later_secrets(random.Random(22))
    given += [(secret, around.format(secret)) for secret in later for around in SURROUNDINGS]
    given = [
        (secret.rpartition(":AA")[2].removeprefix("GR1348941"), text) for secret, text in given
    ]
    theirs = hermes_0_22([text for _, text in given])
    masked = [case for case, text in zip(given, theirs, strict=True) if not shows(case[0], text)]
    assert len(masked) > 4000
    assert [text for secret, text in masked if shows(secret, redact(text))] == []


def test_the_text_is_that_of_hermes_0_19():
    oracle = hermes_redactor("0.19.0").redact_sensitive_text
    pairs = [(text, oracle(text, force=True)) for _, text in cases(1, FORMS, [ALNUM])]
    masked = [(text, theirs) for text, theirs in pairs if theirs != text]
    assert len(masked) > 1500
    assert [(theirs, redact(text)) for text, theirs in masked if redact(text) != theirs] == []


def test_what_hermes_has_masked_stays_as_it_is():
    oracle = hermes_redactor("0.19.0").redact_sensitive_text
    for _, text in cases(2, FORMS, [ALNUM]):
        if (theirs := oracle(text, force=True)) != text:
            assert redact(theirs) == theirs


def test_a_discord_mention_is_masked_as_hermes_0_13_does():
    text = f"<@{10**17 + 5}> and <@!{10**18 + 7}>"
    assert redact(text) == hermes_redactor("0.13.0").redact_sensitive_text(text, force=True) != text
