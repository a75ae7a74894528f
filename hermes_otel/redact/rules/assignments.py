"""A value that its name gives away: `PASSWORD=x`, `"token": "x"`, `--api-key x` and their kin."""

import re
import string
from functools import cache

from hermes_otel.redact.masks import HIDDEN, Hit, keep_ends
from hermes_otel.redact.names import STEMS, Says, is_secret, judge
from hermes_otel.redact.scanner import run_start
from hermes_otel.redact.values import is_path, looks_chosen, looks_random, looks_real

_NAME_CHARACTERS = string.ascii_letters + string.digits + "_.-"
_COLOURS = r"(?>(?:\x1b|\\+u001b)\[[\d;]{0,12}m){0,4}+"
_REST_OF_NAME = re.compile(
    r"""
    (?P<rest>[\w.-]{1,64}+)
    (?P<closed>\\{0,16}["']\]?|\*\*|`)?COLOURS
    (?P<link>
        ,?(?:\s|\\+n){1,40}\\*["']?[Vv]alue\\*["']?:\ *+    # name: X, value: x
      | ,\ ?\\*"(?:(?:Parameter)?[Vv]alue|text)\\*":\ ? | \ value=
      | </key>(?:\s|\\+[nt]){0,40}<string>                  # a property list
      | \ ?\{(?:\s|\\+n){1,40}default\ {1,40}=\ (?=\\*")    # a Terraform variable
      | \ (?:\|\||\?\?)\ (?=\\*["'])                        # a fallback
      | :\ *[|>][+-]?(?:\r?\n|\\+n)[ \t]++                  # a YAML block
      | :\ ?(?:\r?\n|\\+n)[ \t]{1,80}+(?=[A-Za-z]{0,64}+\d)     # alone on the next line
        (?=[\w+/=!@-]{8,200}+(?:$|[\r\n]|\\+[rn"]))
      | :\ ?(?:&?str|string|String)\ ?=\ ?                  # a typed variable
      | (?<=")\s{0,80}+:\s{0,80}+(?=")                      # JSON, however it is laid out
      | \ ?=\ ?\((?:\r?\n|\\+n)[ \t]{0,80}+                 # wrapped by a formatter
        (?=\\*["'][^\s"']{1,256}+["'](?!,))
      | [ \t]{0,40}+(?:=>|:=|=(?!=\s)|:(?!:[a-z_A-Z]+\b)|：)(?:\*\*\ )?[ \t]{0,40}+
      | >(?=[^<\n]{1,256}</)                                # XML
      | >(?:\r?\n|\\+n)[ \t]{0,80}+(?=[^\s<\\]{1,256}+(?>\s|\\+[rn]){1,80}+</)
      | \ is:?\                                             # a sentence
      | ,\ ?(?=b?\\*["']) | [ \t]{1,8}+(?![-\s])              # the next argument
    )
    COLOURS(?:(?P<within>\[\s{0,40}+|[A-Z]\w{2,20}\()?[bfru]?(?P<quote>\\{0,16}["'`]))?
    """.replace("COLOURS", _COLOURS),
    re.VERBOSE | re.ASCII,
)
# Up to a space, or to what plainly starts the next field. A password may hold any punctuation.
_BARE = re.compile(
    r"""(?>[^\s"'\\&;,<]++|\\++(?![nr"'])|["'](?![,:}\]]|[)>;.]{0,3}(?:\s|$))"""
    r"""|[&;,](?![\w .-]{1,40}=|\\*")|<(?!/))++"""
)
_IN_QUERY = re.compile(r"""[^\s&#"'<>\\]++""")
_MORE_ITEMS = re.compile(r"""(?>\\*["'],\s*+\\*["'][^\s"'\\]++)++""")
_LINE_END = re.compile(r"""\\*["']?;?(?:$|[\r\n]|\\+[rn])""")
_CLOSING = ",;:)]}`"
_ENOUGH_TO_JUDGE = 128

_EXPRESSION = re.compile(
    r"""(?:self|cls|this|args|config|settings|z)\.[a-z_]|[\[({]{1,2}(?:$|["']|[a-z_]+\b)"""
    r"""|(?>[A-Z]*[a-z_]{2,}\d{0,3}|[A-Z_]{3,}|\.b\d\d|\.)++"""
    r"""[(\[](?:$|[bfr]?["')\]]|[A-Z]?[a-z_.]+\b|-?\d\b)"""
)
_NOT_IN_CODE = re.compile(r"[!$^~@#]|\b\d+[A-Za-z]{2}|[)\]]-?\w")
_IDENTIFIER = re.compile(r"-?\d{1,5}|[A-Za-z_][A-Za-z_.-]*[:?!]?")
_CASE_CHANGES = re.compile(r"[a-z][A-Z]|[A-Z]{2}[a-z]")
_SOURCE_FILE = re.compile(r"\.[a-z]{1,5}$")
_LINE_NUMBER = re.compile(r"\d{1,5}(?::|$)")
_PLAIN_WORDS = frozenset(
    "a an the if not no yes on off is in to for your this new await lambda str string bytes int "  # noqa: SIM905
    "bool any optional required missing invalid expired enabled disabled bearer basic "
    "read write inherit".split()
)

# The forms that Hermes 0.19 knows. How many of them match decides how the mask looks.
_HERMES_STEM = re.compile(r"(?i)api[_.-]?key|token|secret|passw(?:or)?d|credential|(auth)")
_HERMES_VARIABLE = re.compile(r"(?:API_?KEY|TOKEN|SECRET|PASSW(?:OR)?D|CREDENTIAL|AUTH)[A-Z0-9_]*$")
_HERMES_HEADER = re.compile(r"(?i)(?:api-?key|x-(?:api|auth|access)-token)$")
_HERMES_FIELD = re.compile(
    r"(?i)api_?key|(?:access_|refresh_|auth_)?token|password|bearer|key_material"
    r"|(?:raw_)?secret|secret_(?:value|input)"
)


class Assignments:
    anchors = STEMS

    def read(self, text: str, at: int) -> Hit | None:
        form = _REST_OF_NAME.match(text, at)
        if form is None:
            return None
        name_start = run_start(text, at, _NAME_CHARACTERS)
        name = text[name_start : form.end("rest")]
        says = judge(name)
        if says is Says.MAYBE and text.endswith(("API ", "api "), 0, name_start):
            name_start, name, says = name_start - 4, f"api_{name}", judge(f"api_{name}")
        if says is Says.NOTHING:
            return None

        start = form.end()
        pattern = _quoted(form["quote"]) if form["quote"] else _BARE
        if pattern is _BARE and text.endswith(("?", "&"), 0, name_start):
            pattern = _IN_QUERY
        value = _value(pattern, text, start, start + _ENOUGH_TO_JUDGE)
        margin = text[max(0, name_start - 80) : name_start].rpartition("\n")[2].strip()
        opens_line = margin in ("", "export")
        times = _hermes_rules_matching(form, name, opens_line)
        if says is Says.MAYBE and times and _could_be_a_password(value):
            says = Says.TOKEN  # where Hermes masks and we cannot tell, we mask too
        if says is Says.MAYBE and form["link"].strip() == "=" and _is_key_setting(name, value):
            says = Says.TOKEN
        if not form["link"].strip():
            opens_line = opens_line or text.endswith(("\\n", '"'), 0, name_start)
        if not (is_secret(says, value) and _is_data(form, name, says, value, opens_line)):
            return None

        value = _value(pattern, text, start, len(text))
        if (form["within"] or "").startswith("["):
            value, times = value + _value(_MORE_ITEMS, text, start + len(value), len(text)), 0
        certain = says >= Says.TOKEN and " " not in value and looks_real(value)
        family = "password" if says is Says.PASSWORD else "named_secret"
        mask = keep_ends(value) if times == 1 else HIDDEN
        return Hit(start, start + len(value), family, mask, times > 0, certain)


def is_hermes_field(name: str) -> bool:
    return _HERMES_FIELD.fullmatch(name) is not None


@cache
def _quoted(quote: str) -> re.Pattern[str]:
    """Up to the same quote, escaped as deeply; if that never comes, to the end of the line."""
    mark = quote[-1]
    escaped = rf"\\{{{2 * len(quote) - 1}}}[\\{mark}]"
    return re.compile(rf"(?>[^\n\\{mark}]++|{escaped}|\\++(?!{mark}))++")


def _value(pattern: re.Pattern[str], text: str, start: int, limit: int) -> str:
    match = pattern.match(text, start, limit)
    if match is None:
        return ""
    return match[0].rstrip(_CLOSING) if pattern in (_BARE, _IN_QUERY) else match[0]


def _is_data(form: re.Match[str], name: str, says: Says, value: str, opens_line: bool) -> bool:
    """Tell a setting from the code or the sentence that only speaks of one."""
    link = form["link"].strip()
    if link in ("", ","):
        if name.startswith("-"):
            return _is_argument(name, value)
        return _is_directive(form, name, says, value, opens_line)
    if form["link"] == ":" and _SOURCE_FILE.search(name) and _LINE_NUMBER.match(value):
        return looks_real(value)  # `auth.py:42:`, from a stack trace or grep
    if link == ">" and value.lower() == name.lower():
        return False  # a label
    if link.startswith("is"):
        return looks_chosen(value) and (says is Says.PASSWORD or looks_random(value))
    if (form["within"] or "").endswith("("):
        # `SecretStr("x")` holds one; `Field("text")` does not.
        return looks_random(value) or form["within"].startswith("Secret")
    if form["quote"]:
        # In `input("Password: ")` the quote closes a string.
        if value in ("include", "omit", "same-origin"):
            return False  # fetch's `credentials`
        closes = value[0] in " ),;" and (" " in value or len(value) < 8)
        return bool(form["closed"]) or not closes
    if _is_code(value) or value.lower().rstrip(".") in _PLAIN_WORDS:
        return False
    if looks_random(value):
        return True
    if name.lower().endswith(("authorization", "cookie")) and link == ":":
        return False  # these headers have rules of their own
    if not _IDENTIFIER.fullmatch(value) or (len(value) >= 16 and value.isalpha()):
        return True
    # A word, or a small number.
    if name.isupper() or (link == ":" and _HERMES_HEADER.search(name)):
        return True
    if form["link"].startswith(" ") and "_" in value and judge(value):
        return False  # `self.password = new_password`
    if name.rpartition(".")[2].strip("_") == value.rpartition(".")[2].strip("_"):
        return False  # `password=password` hands a variable on
    if form["link"] == "=":
        return says >= Says.SECRET or opens_line or "." in name or len(value) >= 8
    return says is Says.PASSWORD or (link == ":" and opens_line)


def _is_directive(form: re.Match[str], name: str, says: Says, value: str, opens_line: bool) -> bool:
    """With only a space or a comma between them: `requirepass x`, `define('DB_PASS', 'x')`."""
    if form["closed"] and name.lower() == "authorization":
        return looks_real(value.rpartition(" ")[2])
    if " " in value or "(" in value:
        return False
    is_identifier = name.isupper() or "." in name.strip(".")
    if looks_real(value):
        return says >= Says.SECRET or (is_identifier and name.lower() not in STEMS)
    if says < Says.SECRET or len(value) < 8 or not looks_chosen(value) or is_path(value):
        return False
    ends_line = _LINE_END.match(form.string, form.end() + len(value)) is not None
    return (name.isupper() and "_" in name) or (opens_line and ends_line)


def _could_be_a_password(value: str) -> bool:
    return len(value) >= 8 and value.isalnum() and not value.isdigit()


def _is_key_setting(name: str, value: str) -> bool:
    """As in `SERVICE_KEY=` or `openai_key=`, which Hermes masks from 0.20."""
    is_variable = name.endswith(("KEY", "_key"))
    is_mixed = looks_chosen(value) or _CASE_CHANGES.search(value) is not None
    return is_variable and len(value) >= 12 and is_mixed and not is_path(value)


def _is_code(value: str) -> bool:
    return _EXPRESSION.match(value) is not None and not _NOT_IN_CODE.search(value)


def _is_argument(flag: str, value: str) -> bool:
    described = value.lower() in _PLAIN_WORDS or value.lower() == flag.strip("-").replace("-", "_")
    return not described and not flag.endswith(("-stdin", "-auth"))


def _hermes_rules_matching(form: re.Match[str], name: str, opens_line: bool) -> int:
    link = form["link"]
    if "\x1b" in form[0]:
        return 0
    if form["closed"]:
        is_json = form["closed"] == form["quote"] == '"' and link.strip() == ":"
        return is_json and is_hermes_field(name)
    stems = list(_HERMES_STEM.finditer(name))
    if link.strip() == "=":
        setting = link == "=" and bool(stems) and (opens_line or "." in name)
        variable = _HERMES_VARIABLE.search(name) is not None
        return variable + (setting or (variable and opens_line))
    if link.strip() == ":":
        yaml = opens_line and not form["quote"] and any(not stem[1] for stem in stems)
        return yaml + (_HERMES_HEADER.search(name) is not None)
    return 0
