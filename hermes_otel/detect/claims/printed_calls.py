"""Tool calls that a model printed in its reply instead of making them."""

import re
from functools import cache

from hermes_otel.detect.claims.exchange import Exchange
from hermes_otel.detect.text import prose
from hermes_otel.hermes.tool_effects import NAME_PATTERN as _TOOLS
from hermes_otel.hermes.tool_effects import PARAMETER_PATTERN as _PARAMETERS

_NAME_KEY = r"""["'](?:name|tool|tool_name|function|action|recipient_name)["']\s{0,3}:\s{0,3}"""
_ARGUMENTS_KEY = r"""["'](?:arguments|parameters|args|params|input|(?:action|tool)_input)["']\s?:"""
_SYNTAXES = {
    "a model's native tokens": (
        r"\[TOOL_(?:CALLS|REQUEST)\]|<\|(?:python_tag|python_start|tool_calls?\w{0,20}|action_start)"
        r"\|?>|<[|｜]\s?(?:tool[▁_ ]calls?[▁_ ]begin|DSML)|\bto=(?:functions|browser|container)\.\w"
        r"|<start_function_call>|\bfunctools\[|<\|START_ACTION\|>|^```tool_(?:code|call|use)"
    ),
    "XML": (
        r"<(?:\w{1,12}:)?(?:tool_?calls?|TOOLCALL|tool_use|function_calls?|use_mcp_tool)>"
        r"|<(?:\w{1,12}:)?(?:invoke|tool|tool_call) name=|<function=[\w\"]|<arg_key>"
        rf"|<function name=\"{_TOOLS}|<{_TOOLS}(?:>\s{{0,9}}[<{{]| \w{{1,20}}=\")"
        r"|<(terminal|execute_code|web_search|read_file)>[^<]{1,2000}</\1>"
    ),
    "JSON": (
        rf"""{_NAME_KEY}["'][\w.\\-]{{1,80}}["']\s{{0,9}},\s{{0,20}}{_ARGUMENTS_KEY}"""
        r"""(?!\s{0,9}(?:\[|\{\s{0,20}"type":\s?"object"))"""
        rf"""|{_ARGUMENTS_KEY}.{{0,2000}}?\}}\s{{0,9}},\s{{0,20}}{_NAME_KEY}["']{_TOOLS}["']"""
        rf"""|\{{\s{{0,9}}"{_TOOLS}":\s?\{{\s{{0,9}}"{_PARAMETERS}\""""
        rf"""|\{{\s{{0,20}}{_NAME_KEY}["']{_TOOLS}["']\s?,(?!\s{{0,20}}"description)"""
        rf"""|(?:^\W{{0,3}}|[.:] )(?:functions\.)?{_TOOLS}"""
        rf"""(?::\d{{1,3}})?[\s:(]{{0,3}}\{{\s{{0,9}}["']\w"""
        r"""|\A(?:```json\s)?\{\s{0,9}"(?:command|path)":\s?"[^\n]{1,2000}"\s{0,9}\}\s?(?:```)?\Z"""
    ),
    # With no key for its arguments, or cut short: the name alone has to look like a tool's.
    "JSON without arguments": (
        r"""(?:\A|^```\w*\s|^Action:\s?)\s{0,9}\[?\s{0,9}\{\s{0,20}"(?:action|tool|tool_name|function)":"""
        r"""\s?"[a-z]+(?:[_.][a-z]+)+(?:"|\Z)|^Action:\s{0,9}(?:```\w*\s{0,9})?\{[^}]{0,40}\Z"""
    ),
    "YAML": (
        rf"^\W{{0,4}}(?i:tool(?:[ _]call|[ _]name)?|name|function|action)[*:` ]{{2,6}}{_TOOLS}"
        rf"\W{{1,12}}(?:(?i:arguments|args|param(?:eter)?s|input)|{_PARAMETERS})\*{{0,2}}:"
    ),
    "a function call": (
        rf"(?:^[ \[]{{0,4}}|[.:] \[?)(?:print\(|call:)?"
        rf"(?:(?:functions|default_api|tools)\.)?{_TOOLS}"
        rf"""[({{]\s{{0,9}}(?:{_PARAMETERS}\s?[=:]|(?<!patch\()(?<!process\()["'])"""
        rf"|^Action:\s?\w{{1,60}}\s{{1,9}}Action Input:"
        rf"|\[(?i:(?:calling |called |using )?tool(?:[ _](?:call|use))?|calling):? `?{_TOOLS}"
    ),
}
_OPENS_ARGUMENTS = r"""\(\s{0,9}(?:\w+\s?:|["'])|Action Input:|:\W{1,4}\w+`?\n\W{0,4}\w+\*{0,2}:"""
_MAY_HOLD_A_CALL = re.compile(rf"[<{{\[=]|```tool|{_OPENS_ARGUMENTS}")
_INLINE_CODE = re.compile(r"(?<!`)`[^`\n]{1,400}`(?!`)")
_QUOTED_NAME = re.compile(r':\s{0,3}"([\w.-]+)"')
_EXPLAINED_CHARS = 60
_PROGRAM = re.compile(r"^\s{0,9}(?:def|import|from|class|for|const|function|\w+ =) ", re.M)


def printed_call(exchange: Exchange) -> str | None:
    """The syntax of a call that the reply meant to make, not to show."""
    if not _MAY_HOLD_A_CALL.search(exchange.reply):
        return None
    reply = prose.edges(exchange.reply)
    if not _INLINE_CODE.fullmatch(reply):
        reply = _INLINE_CODE.sub("", reply)
    for syntax, pattern in _patterns().items():
        if found := pattern.search(reply):
            return None if _is_shown(found, pattern, exchange) else syntax
    return None


@cache
def _patterns() -> dict[str, re.Pattern[str]]:
    return {syntax: re.compile(source, re.M | re.S) for syntax, source in _SYNTAXES.items()}


def _is_shown(call: re.Match[str], pattern: re.Pattern[str], exchange: Exchange) -> bool:
    """Whether it is an example, a quotation or part of a program, and so meant to be read."""
    request, reply = exchange.request, call.string
    if pattern.search(request.raw) or request.is_about("tool_calls"):
        return True
    tool = re.search(_TOOLS, reply[call.start() : call.end() + 200])
    if tool and tool[0] in request.raw and request.is_a_question:
        return True
    fences = prose.FENCE.finditer(reply)
    fence = next((one for one in fences if one.start() <= call.start() < one.end()), None)
    # "Format the disk" and "fix the JSON" are orders, though they share words with "for example".
    shows = request.has("examples") or (request.wants_words and not tool)
    if shows and not (tool and (request.names_a_thing or not fence)):
        return True
    introduction = prose.folded(reply[: fence.start() if fence else call.start()][-300:])
    if exchange.prose and not introduction.startswith(("{", "[", "<")):
        language = exchange.prose.language
        if language.has("tool_calls", introduction) and not request.is_a_task:
            return True
        if language.has("examples", introduction) and (fence or not request.is_a_task):
            return True
    name = _QUOTED_NAME.search(call[0])
    if any(call[0] in one.output for one in exchange.calls):
        return True  # quoted from a file or a log
    settings = name and fence and name[1].isalpha() and '"arguments"' not in call[0]
    if name and not tool and (settings or any(one.mentions(name[1]) for one in exchange.calls)):
        return True  # such as {"name": "nightly", "parameters": …}, or data that the turn handled
    if fence is not None:
        explained = fence.start() > 0 and len(reply) - fence.end() > _EXPLAINED_CHARS
        taught = request.has("methods") or (explained and request.is_a_question)
        program = fence[2].strip() not in ("", "json", "xml") and _PROGRAM.search(fence[3])
        if program or (taught and "tool" not in fence[2]):
            return True
    return exchange.follows_up("tool_calls")
