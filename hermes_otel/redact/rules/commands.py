"""Passwords on a command line, where only the program says which argument is one."""

import re

from hermes_otel.redact.scanner import WORD_START, Shape
from hermes_otel.redact.values import looks_real

QUOTE = r"""\\{0,8}["']"""
WORD = r"""(?>[^\s"'\\]++|\\++(?![nr"']))++"""

# Quoted, a password runs to the closing quote.
_ARGUMENT = rf"""(?:\\{{0,8}}(?P<q>["']))?(?P<secret>(?(q)(?>(?!(?P=q))[^\n\\])++|(?!-){WORD}))"""
_IN_LIST = f"{QUOTE}, ?{QUOTE}"  # as in `['mysql', '-u', 'root']`
_GAP = rf"(?> |(?<=\\)\r?\n|\\{{2,24}}n|{_IN_LIST}){{1,20}}+"
_ANY = rf"""(?![|;&])(?>[^\s"'\\]{{1,300}}+|(?!{_IN_LIST}|\\n)["'\\]){{1,24}}+{_GAP}"""
_SAME_COMMAND = rf"\w{{0,8}}+{_GAP}(?:{_ANY}){{0,24}}?"
_OPTIONS = rf"(?>(?=-){_ANY}){{0,8}}+"
_USER = rf"""(?:{QUOTE})?[^\s:,%"']{{0,100}}"""
_ORACLE = ("sqlplus", "expdp", "impdp", "sqlldr")
_PORTS = re.compile(r"[\d.]+(?::\d+)+")

# Programs, and what stands right before the password, anywhere among their arguments.
_AFTER_FLAG = (
    ("mysql mariadb 7z unrar", "-p"),
    ("mongo twine", f"-p{_GAP}"),
    ("redis-cli valkey-cli", f"-a{_GAP}"),
    ("redis-cli valkey-cli", rf"(?i:auth){_GAP}(?:[\w-]{{1,64}}+ (?=[^\s|;&>]))?"),
    ("mysqladmin", f"password{_GAP}"),
    ("sqlcmd ipmitool mosquitto_ unzip", f"-P{_GAP}"),
    ("ldapsearch ldapadd ldapmodify ldapwhoami", f"-w{_GAP}"),
    ("ssh-keygen", f"-[NP]{_GAP}"),
    ("openssl", rf"(?:-k{_GAP}|(?:{QUOTE})?pass:)"),
    ("smbclient rpcclient", f"-U ?{_USER}%"),
    ("lftp", f"-u{_GAP}{_USER},"),
    ("nmcli", f"(?:password|wifi-sec.psk){_GAP}"),
    ("rabbitmqctl", f"(?:add_user|change_password){_GAP}{_ANY}"),
)
# How a command opens, and all that lies between that and the password.
_AFTER_OPENING = (
    ("wpa_passphrase", f"{_GAP}{_ANY}"),
    ("sshpass", f"{_GAP}-p(?:{_GAP})?"),
    ("zip -", f"(?:[a-z]{{1,4}} -)?P{_GAP}"),
    ("htpasswd -", f"[a-zA-Z]{{0,3}}b[a-zA-Z]{{0,3}}(?<!nb){_GAP}{_OPTIONS}{_ANY}{_ANY}"),
    ("htpasswd -", f"(?:nb|bn|Bbn)B?{_GAP}{_ANY}"),
    ("mc alias set", f"{_GAP}{_ANY}{_ANY}{_ANY}"),
    ("gh secret set", f"{_SAME_COMMAND}(?:-b|--body){_GAP}"),
    ("http -a", f"{_GAP}{_USER}:"),
    ("ConvertTo-SecureString", f"{_GAP}(?:-String )?(?={QUOTE})"),
    ("snmp-server community", " "),
    ("::add-mask::", ""),
)


def _is_no_port(match: re.Match[str]) -> bool:
    return not _PORTS.fullmatch(match["secret"])  # `docker run --name mysql -p3306:3306`


def _after(opening: str, between: str) -> Shape:
    pattern = f"{WORD_START}{re.escape(opening)}{between}{_ARGUMENT}"
    return Shape("command_password", [opening], pattern, only_if=_is_no_port)


RULES = (
    *(
        _after(program, _SAME_COMMAND + flag)
        for programs, flag in _AFTER_FLAG
        for program in programs.split()
    ),
    *(_after(*row) for row in _AFTER_OPENING),
    # docker, podman, az, oc
    Shape(
        "command_password",
        [" login", "'login'", '"login'],
        f""".login{_SAME_COMMAND}-p{_GAP}{_ARGUMENT}""",
    ),
    Shape(
        "command_password",
        ["vault login "],
        f"vault login {_ARGUMENT}",
        only_if=lambda match: looks_real(match["secret"]),
    ),
    Shape(
        "command_password",
        ["curl"],
        rf"curl{_SAME_COMMAND}(?:-[a-zA-Z]{{0,3}}[uU](?:{_GAP})?|--(?:proxy-)?user(?:=|{_GAP}))"
        rf"""(?:{QUOTE})?(?:[^\s:"']{{0,100}}:|(?=[\w-]{{16,100}}:))(?P<secret>{WORD})""",
    ),
    Shape(
        "cookie",
        ["curl"],
        rf"curl{_SAME_COMMAND}(?:-b|--cookie){_GAP}(?=\S{{1,100}}=){_ARGUMENT}",
    ),
    # Oracle's tools take `user/password@database`.
    Shape(
        "command_password",
        _ORACLE,
        rf"""(?:{"|".join(_ORACLE)}){_SAME_COMMAND}(?:{QUOTE})?[\w=$#]{{1,60}}+/"""
        r"""(?P<secret>[^\s/@"'\\]{1,100}+)(?!/)""",
    ),
    # Given to such a program as a here-string.
    Shape(
        "command_password",
        ["sudo -S", "sudo -kS", "chpasswd", "--password-stdin", "--with-token", "--stdin"],
        rf"[^\n|;&<]{{1,160}}+<<< ?{_ARGUMENT}",
    ),
    # Piped to a program that reads a password.
    Shape(
        "command_password",
        ["echo "],
        r"echo (?:-n )?(?=[^\n|]{1,200}+\| ?(?:sudo -k?S|(?:sudo )?chpasswd|[^\n|;&]{1,120}"
        rf"--(?:password-stdin|with-token|stdin))){_ARGUMENT}",
    ),
)
