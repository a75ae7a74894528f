"""What is masked, what is left alone, and what `find` calls a credential."""

import base64
import json
import string

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.redaction import generated
from hermes_otel.redact import redact
from hermes_otel.redact.redactor import Redactor
from hermes_otel.redact.rules import vendors
from hermes_otel.redact.settings import RedactSettings
from tests.support.secrets import armour, jwt, key_lines, noise, private_key, shows

SECRET = noise("rules")
GITHUB = "ghp_" + noise("github", 36)
find = Redactor(RedactSettings()).find

# `@@` stands for the secret; each comes out with `***` in its place and nothing else changed.
CONTEXTS = (
    "redis-cli -h cache AUTH @@",
    "redis-cli AUTH default @@ && ls",
    "gh auth login --with-token <<< @@",
    "sqlplus -S scott/@@@orcl",
    "wpa_passphrase home @@",
    "machine git.example.test login ada password @@",
    "db.internal:5432:shop:app:@@",
    "<key>APIToken</key>\n<string>@@</string>",
    'variable "db_password" {\n  default = "@@"\n}',
    'Content-Disposition: form-data; name="password"\r\n\r\n@@\r\n--boundary',
    "git config --global github.token @@",
    "define('NONCE_SALT', '@@');",
    'const key = process.env.API_KEY || "@@";',
    "[(b'authorization', b'@@')]",
    "X-Hub-Signature-256: sha256=@@",
    "/weather?q=Paris&appid=@@&units=metric",
    "https://chat.example.test/hooks/@@",
    "root:$6$@@:19000:0:::",
    "vault login @@",
    "::add-mask::@@",
    '{"kty": "EC", "d": "@@"}',
    "\x1b[32mAPI_KEY\x1b[0m=@@",
    '\x1b[34m"password"\x1b[0m: \x1b[32m"@@"\x1b[0m',
    "{'user': 'svc', 'password': '@@'}",
    "{'token': b'@@'}",
    '{"client_secret": "@@", "n": 1}',
    '{"privateKey":"@@"}',
    '{"name": "DB_PASSWORD", "value": "@@"}',
    "- name: API_TOKEN\n  value: @@",
    "password: |\n  @@\nport: 1",
    "INFO tools: login password=@@ retries=3",
    "INFO tools: the password: @@ was refused",
    "my password is @@",
    "here is the API key: @@",
    "**Password:** `@@`",
    "aws_secret_access_key = @@",
    "STRIPE_KEY=@@",
    "DB_PASS=@@",
    'connect(host="db", password="@@")',
    "connect(password=@@, port=1)",
    'api_key: str = "@@"',
    'secret := "@@"',
    "'password' => '@@',",
    'headers["X-Api-Key"] = "@@"',
    "<password>@@</password>",
    "Server=db;Password=@@;Database=x",
    "AccountKey=@@;EndpointSuffix=example.test",
    "//registry.example.test/:_authToken=@@",
    '{"auths": {"registry.example.test": {"auth": "@@"}}}',
    "machine example.test login ada password @@",
    "aws configure set aws_secret_access_key @@",
    "deploy --password @@ --verbose",
    "deploy --api-key=@@",
    "deploy --token '@@'",
    "['deploy', '--password', '@@']",
    "curl -s -u ada:@@ https://example.test",
    "curl https://example.test \\\n  --user 'ada:@@'",
    "mysql -u root -p@@ shop",
    "sshpass -p '@@' ssh host",
    "redis-cli -h cache -a @@ ping",
    "docker login -u ada -p @@ registry.example.test",
    "CREATE USER ada IDENTIFIED BY '@@';",
    "sent Bearer @@ upstream",
    "Basic @@",
    "sent PRIVATE-TOKEN: @@, next",
    "redis://:@@@cache:6379/0",
    "smtp://ada@example.test:@@@mail.example.test",
    "https://ada:@@@example.test/a",
    "https://example.test/a?token=@@&page=2",
    "see (https://example.test/a?b=1&amp;sig=@@).",
    "https://example.test/cb#access_token=@@&expires_in=1",
    "https://b.example.test/o?X-Amz-Expires=1&X-Amz-Signature=@@",
    "https://b.example.test/o?X-Goog-Signature=@@",
    "GET /a?api_key=@@ HTTP/1.1",
    "https://example.test/?next=https%3A%2F%2Fa.test%2F%3Ftoken%3D@@%26b%3D1",
    "https://hooks.slack.com/services/@@",
    "https://discord.com/api/webhooks/@@?wait=true",
    "cannot reach tgram://@@",
    "https://@@:@api.example.test",
    "app:@@@tcp(db:3306)/shop",
    "Uid=sa;Pwd=@@;",
    "https://example.test/a;jsessionid=@@",
    "SignedHeaders=host, Signature=@@",
    "password = SecretStr('@@')",
    '<add key="ApiKey" value="@@"/>',
    "{&quot;password&quot;: &quot;@@&quot;}",
    "%7B%22token%22%3A%22@@%22%7D",
    "Incorrect API key provided: @@.",
    "The password for the staging box is @@, thanks",
    "| token | @@ |",
)
ORDINARY = (
    "at verifyToken (/app/src/auth.js:41:13)",
    "src/token.py:12:def refresh():",
    '"jsonwebtoken": "^9.0.2", "next-auth": "4.24.5"',
    "google-auth==2.29.0",
    "GOOGLE_APPLICATION_CREDENTIALS=/etc/gcp/key.json",
    'AUTH_USER_MODEL = "accounts.User"',
    "password: !secret db_password",
    "password: z.string().min(8),",
    "password VARCHAR2(255) NOT NULL,",
    "password sufficient pam_unix.so sha512",
    "id-token: write",
    "credentials: 'include',",
    '<label for="password">Password</label>',
    "The password hash is sha256 based.",
    "pass=12 fail=0",
    "--- PASS: TestLogin (0.02s)",
    "docker run --name mysql -p3306:3306 mysql:8",
    "ssh-keygen -t ed25519 -N '' -f id",
    "openssl rsa -passin env:KEY_PASS -in a.pem",
    'echo "$PASS" | sudo -S true',
    "smtp.login(user, password)",
    'get_secret("prod-db-2")',
    "https://docs.example.test/hooks/getting-started-with-webhooks",
    "max_tokens=4096 input_tokens: 1234567 token_count=12",
    '{"prompt_tokens": 120, "author": "Ada Lovelace", "token_type": "bearer"}',
    "token = lexer.next_token()",
    "self.password = password",
    "def login(user: str, password: str, token=None):",
    'password = input("Password: ")',
    "client = Client(api_key=api_key)",
    'API_KEY=os.environ["API_KEY"]',
    "export TOKEN=$GITHUB_TOKEN SECRET=${SECRET} PASSWORD=$(cat file)",
    'headers = {"Authorization": f"Bearer {token}"}',
    "api_key: <your-key>",
    "postgres://app:${DB_PASSWORD}@db/x",
    "Invalid token: expired. The password is incorrect.",
    "Basic authentication needs a Bearer token",
    "TOKEN_FILE=/run/secrets/token PWD=/home/ada SSH_AUTH_SOCK=/tmp/ssh-Xk29aB7cQ1/agent.1",
    "docker login --password-stdin registry.example.test",
    "mysql -u root -p shop",
    "http://localhost:8080/users/ada@example.test git@example.test:a/b.git",
    "task-force-meeting-notes sk_buff_head_init fal_generate_image hf_transformers_cache",
    "exit code=1 session=20260721_094211_ab12cd cache_key=9f86d081884c7d659a2feaa0c55ad015",
    "2026-07-21T09:42:11+02:00 1.5e+12345678",
    f"it starts with {armour('BEGIN')} and goes on",
    "ada@example.test",
)


@pytest.mark.parametrize("context", CONTEXTS)
def test_a_secret_goes_and_its_surroundings_stay(context):
    assert redact(context.replace("@@", SECRET, 1)) == context.replace("@@", "***", 1)


@pytest.mark.parametrize("context", CONTEXTS)
def test_also_within_json_within_json(context):
    text = context.replace("@@", SECRET, 1)
    for _ in range(3):
        text = json.dumps({"body": f"first\n{text}", "n": 1})
        assert not shows(SECRET, redact(text))
        assert json.loads(redact(text))["n"] == 1


# Here the secret is one that a person chose, so only its place gives it away.
PLACES = (
    "requirepass @@",
    "ENV SMTP_PASSWORD @@",
    "define('DB_PASSWORD', '@@');",
    'psk="@@"',
    "DB_PW=@@",
    "/login?user=ada&pass=@@",
    "jdbc:oracle:thin:scott/@@@db:1521/orcl",
    "mongodump -u admin -p @@ --gzip",
    "sqlcmd -S db -U sa -P '@@'",
    "ldapsearch -x -D cn=admin -w @@",
    "smbclient //nas/x -U ada%@@",
    "openssl pkcs12 -export -passout pass:@@",
    "keytool -list -storepass @@",
    "zip -r -P @@ out.zip a",
    "htpasswd -b .htpasswd ada @@",
    "htpasswd -nb ada @@",
    "rabbitmqctl add_user ada @@",
    "echo @@ | sudo -S apt update",
    "echo '@@' | docker login -u ci --password-stdin",
    "Command '['mysql', '-u', 'root', '-p@@']' returned non-zero exit status 1.",
    '["curl","-u","ada:@@","https://example.test"]',
    "CREATE USER app WITH PASSWORD '@@';",
    "alter user a identified with mysql_native_password by '@@';",
    'smtp.login("ada@example.test", "@@")',
    'requests.get(url, auth=("ada", "@@"))',
    'conn.setPassword("@@");',
    "Settings(db_password=SecretStr('@@'))",
    "A temporary password is generated for root@localhost: @@",
    "mot de passe : @@",
    "Passwort: @@",
)


@pytest.mark.parametrize("place", PLACES)
def test_a_chosen_password_is_known_by_its_place(place):
    text = place.replace("@@", "kestrel77", 1)
    assert redact(text) == place.replace("@@", "***", 1)
    assert "kestrel" not in json.loads(redact(json.dumps({"out": f"a\n{text}\nb"})))["out"]


@pytest.mark.parametrize(
    "value",
    [
        {"argv": ["sshpass", "-p", "marmalade", "ssh", "host"]},
        {"ParameterKey": "DBPassword", "ParameterValue": "marmalade"},
        {"field": "password", "text": "marmalade"},
        {"credentials": {"user": "ada", "pass": "marmalade"}},
        {"kty": "RSA", "e": "AQAB", "p": "marmalade"},
    ],
)
def test_in_a_structure_its_neighbours_give_a_secret_away(value):
    assert json.dumps(redact(value)) == json.dumps(value).replace("marmalade", "***")


@pytest.mark.parametrize(
    "key",
    [
        f"abc8Q~{noise(1, 34)}",
        f"{noise(2, 32, '0123456789abcdef')}-us14",
        f"{noise(3, 14)}.atlasv1.{noise(4, 60)}",
        f"EAAG{noise(5, 120)}",
        f"re_{noise(6, 8)}_{noise(7, 24)}",
    ],
)
def test_keys_without_a_telling_prefix(key):
    assert redact(f"using {key} here") == "using *** here"


@pytest.mark.parametrize("text", ORDINARY)
def test_ordinary_text_is_left_alone(text):
    assert redact(text) == text


def test_hashes_and_ids_are_left_alone():
    assert [line for _, line in generated(2000) if redact(line) != line] == []


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("login password=hunter ok", "login password=*** ok"),
        ("{'password': 'correct horse battery'}", "{'password': '***'}"),
        (r'{"passwd": "a\"b\\", "n": "x"}', '{"passwd": "***", "n": "x"}'),
        ('msg=\'{"passwd": "cut sho', 'msg=\'{"passwd": "***'),
        ('{"out": "MY_TOKEN=abc", "exit_code": 0}', '{"out": "MY_TOKEN=***", "exit_code": 0}'),
        ("postgres://app:p/ss@w:rd@db/x", "postgres://app:***@db/x"),
        ("-H 'Cookie: sid=abc; theme=dark' -v", "-H 'Cookie: ***' -v"),
        ('Set-Cookie: sid="a b"; Path=/\nnext', "Set-Cookie: ***\nnext"),
        ("curl -b 'sid=abc; b=2' host", "curl -b '***' host"),
        (f'"api_keys": ["{SECRET}", "b"], "n": "x"', '"api_keys": ["***"], "n": "x"'),
        (f"curl -u {SECRET}: host", "curl -u *** host"),
        (f"msg='it is glpat-{SECRET[:13]}...'", "msg='it is ***...'"),
        (f"msg='it is AIza{SECRET[:20]}'", "msg='it is ***'"),
        ("call +15551234567.", "call +155****4567."),
    ],
)
def test_where_a_value_ends(text, expected):
    assert redact(text) == expected


@pytest.mark.parametrize(
    "before", ["\\n", "\\t", "%20", "\\u003d", "\x1b[32m", "密钥", "old_", "/"]
)
def test_a_key_is_seen_after(before):
    assert not shows(GITHUB[4:], redact(f"x{before}{GITHUB}"))


@pytest.mark.parametrize(("family", "prefixes", "body"), vendors.BEYOND_HERMES)
def test_vendors_that_hermes_does_not_know(family, prefixes, body):
    alphabets = ("0123456789abcdef", string.ascii_uppercase + "234567" * 3)
    bodies = [noise(family, n, alphabet) for alphabet in alphabets for n in (16, 32, 40, 43)]
    bodies.append(f"YWRh_{noise(family, 20, string.ascii_letters)}_0Xy1Zq")
    for prefix in prefixes.split():
        masked = [prefix + body for body in bodies if redact(f"a {prefix}{body} b") == "a *** b"]
        assert any(family in find(key) for key in masked), prefix


def test_keys_of_several_parts_lose_every_part():
    sendgrid = f"SG.{noise(1, 22)}.{noise(2, 43)}"
    discord = f"{base64.b64encode(b'104857600000000001').decode()}.{noise(3, 6)}.{noise(4, 38)}"
    assert redact(sendgrid) == f"{sendgrid[:6]}...{sendgrid[21:25]}.***"
    assert redact(discord) == "***"
    for opening in (*range(100, 200), *range(700, 1000)):  # of a bot's id
        bot = base64.b64encode(f"{opening}857600000000001".encode()).decode()
        assert redact(f"{bot}.{noise(3, 6)}.{noise(4, 38)}") == "***"


LINES = key_lines("cut")
BEGIN, END = armour("BEGIN"), armour("END")
HEADERS = ["Proc-Type: 4,ENCRYPTED", "DEK-Info: AES-128-CBC,00FF", ""]
KEYS = {
    "whole": "\n".join([BEGIN, *LINES, END]),
    "on one line": " ".join([BEGIN, *LINES, END]),
    "PGP": "\n".join([BEGIN, "", *LINES, END]).replace("RSA", "PGP").replace("KEY-", "KEY BLOCK-"),
    "cut off": "\n".join([BEGIN, *LINES]),
    "cut in its first line": f"{BEGIN}\n{LINES[0][:11]}",
    "cut off, encrypted": "\n".join([BEGIN, *HEADERS, *LINES]),
    "cut off, CRLF": "\r\n".join([BEGIN, *LINES]),
    "cut off, numbered": "\n".join(f"{n}|{line}" for n, line in enumerate([BEGIN, *LINES], 1)),
    "cut off, logged": "\n".join(f"09:42:11 INFO out: {line}" for line in [BEGIN, *LINES[:-1]]),
    "its end alone": "\n".join([*LINES, END]),
    "without armour": "\n".join(["MIIEow" + "IBAAKCAQEA" + LINES[0], *LINES[1:]]),
}


@pytest.mark.parametrize("escapes", [0, 1, 2])
@pytest.mark.parametrize("shape", KEYS)
def test_private_keys(shape, escapes):
    text = f"before: \n{KEYS[shape]}\nthe text after"
    for _ in range(escapes):
        text = json.dumps(text)
    redacted = redact(text)
    assert not any(shows(line, redacted) for line in LINES)
    for _ in range(escapes):
        redacted = json.loads(redacted)
    assert redacted.startswith("before: \n")
    assert redacted.endswith("[REDACTED PRIVATE KEY]\nthe text after")


@pytest.mark.parametrize("kind", ["", "RSA ", "EC ", "OPENSSH ", "ENCRYPTED "])
def test_a_private_key_in_base64(kind):
    encoded = base64.b64encode(private_key(1, kind).encode()).decode()
    assert redact(f"data: {encoded}") == "data: [REDACTED PRIVATE KEY]"


def test_a_secret_is_found_at_any_distance_into_a_long_text():
    for padding in range(65_530, 65_540):
        assert not shows(GITHUB, redact(" " * padding + GITHUB + " " * 100), window=12)


def test_strict_mode_keeps_no_character_even_of_what_hermes_masked():
    text = f"{GITHUB} +15551234567 Authorization: Bearer {SECRET} 123456789:AA{noise(5, 33)}"
    expected = "*** *** Authorization: Bearer *** "
    assert redact(text, strict=True) == expected + "***"
    assert redact(redact(text), strict=True).startswith(expected)


PIECES = [SECRET, GITHUB, jwt(1), BEGIN, END, LINES[0], "+15551234567", "password", "MY_TOKEN"]
PIECES += ["Authorization: ", "Bearer ", "Cookie: ", "redis://", "https://", "--token ", "***"]
PIECES += [*"=:@&?\"'\\\n ,;.-_a1é\ud800", "\\n", "..."]


@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join), st.booleans())
def test_redacting_twice_changes_nothing(text, strict):
    once = redact(text, strict=strict)
    assert redact(once, strict=strict) == once
    assert find(once) == []


@pytest.mark.parametrize(
    ("text", "family"),
    [
        (f"GITHUB_TOKEN={GITHUB}", "github_token"),
        (f"msg='here it is GOCSPX-{SECRET}'", "google_client_secret"),
        (private_key(1), "private_key"),
        (f"session {jwt(1)}", "jwt"),
        (f"postgres://app:{SECRET}@db/x", "url_password"),
        (f"Authorization: Bearer {SECRET}", "authorization"),
        (f"{{'password': '{SECRET}'}}", "password"),
        (f"/bot123456789:AA{noise(5, 33)}/getMe", "telegram_token"),
    ],
)
def test_find_names_a_real_credential_once_and_never_its_mask(text, family):
    assert find(text) == [family]
    assert find(redact(text)) == []


@pytest.mark.parametrize(
    "text",
    [
        *ORDINARY,
        "sk-" + "x" * 40,
        "sk-your-api-key-goes-here",
        "ghp_" + "1234567890abcdefghijklmnopqrstuvwxyz",
        "AKIA" + "IOSFODNN7EXAMPLE",
        "postgres://user:password@localhost/db",
        "postgres://postgres:mysecretpassword1@localhost/db",
        'password = "hunter2"',
        f"{BEGIN}\n...\n{END}",
        f'{{"next_page_token": "{SECRET}"}}',
        f'{{"encrypted_content": "gAAAA{noise(6, 80)}"}}',
        "«redacted:ghp_…» +15551234567",
    ],
)
def test_find_passes_over_examples_and_doubtful_cases(text):
    assert find(text) == []
