"""Tags of the model's chat template leaked into a tool's arguments."""

import re
from collections.abc import Iterator

from hermes_otel.detect.claims.calls import CallEvidence
from hermes_otel.detect.claims.exchange import Exchange
from hermes_otel.detect.kind import Draft, Kind
from hermes_otel.detect.rule import Rule
from hermes_otel.hermes import tools

KIND = Kind(
    name="argument_markup",
    severity="alert",
    layer="harness",
    next_step="Check what the call wrote or ran for stray tags. Then check that the "
    "model server's tool-call parser and chat template match this model.",
)
_ELEMENTS = (
    "parameters?|param|function|function_(?:calls?|results)|invoke|tool|tool_(?:calls?|use|response)"
    "|arguments|arg_key|arg_value|think|thinking|content|command|path|query|(?:old|new)_string"
    "|write_file|terminal|patch"
)
_TAG = re.compile(
    rf"<(?P<closing>/?)(?:\w{{1,12}}:|[|｜]DSML[|｜])?(?P<element>{_ELEMENTS}|s)(?P<tail>[>=\s]|$)"
    r"|</?[|｜][\w▁\"]{1,40}[|｜]?>|<\w{1,20}\|>|<(?:eos|(?:end|start)_(?:of_turn|function_call))>"
    r"|\[/?(?:TOOL_CALLS|ARGS|INST|END_TOOL_REQUEST)\]"
)
_MESSAGE_FLAG = re.compile(r"""(?: -\w?m| --(?:message|title|body)|^echo) ["'][^"']{0,300} \S+$""")
_MID_SENTENCE = re.compile(r"\w <>(?: [^\W\d]|[,.] )")
_APOSTROPHE = re.compile(r"(?<=\w)(?<!\b[rbf])'(?=\w)")
# Arguments that hold text to look for, not text of the model's own.
_SEARCH_KEYS = ("pattern", "query")
_TEMPLATE_FILES = (".jinja", ".jinja2", ".j2", ".tmpl", ".jsonl", "Modelfile")
_MOST_TAGS = 500
_LINE_CHARS = 300


class ArgumentMarkup(Rule):
    name = "argument_markup"
    kinds = (KIND,)

    def examine(self, exchange: Exchange) -> Draft | None:
        for call in exchange.calls:
            text = call.tool.arguments or ""
            may_hold_a_tag = "<" in text or "\\u003" in text or "S]" in text or "T]" in text
            if tag := may_hold_a_tag and _leaked_tag(call, exchange):
                return Draft(
                    KIND,
                    "Template tags leaked into a tool's arguments.",
                    [f"the call's status: {call.tool.status}"],
                    quotes=[f"tag: {tag}", f"arguments: {text}"],
                    span_id=call.tool.span_id,
                    subject=call.tool.name,
                )
        return None


def _leaked_tag(call: CallEvidence, exchange: Exchange) -> str | None:
    if call.argument("path").endswith(_TEMPLATE_FILES):
        return None
    prompt = exchange.turn.prompt or ""
    for key, value in _strings(call.arguments or {"": call.tool.arguments}):
        if key and value.rstrip().endswith(f"</{key}>") and f"<{key}" not in value:
            return f"</{key}>"
        tag = _stray_tag(value)
        if tag is None or tag[0] in prompt or (key in _SEARCH_KEYS and tag.start() == 0):
            continue
        # A fragment of an XML file may close an element that it does not open.
        earlier = exchange.calls[: exchange.calls.index(call)]
        if (tag[0] in call.argument("old_string") and not call.failed) or (
            call.name == tools.PATCH and any(tag[0] in seen.output for seen in earlier[-5:])
        ):
            continue
        if not exchange.request.is_about("tool_calls"):
            return tag[0]
    return None


def _strings(arguments: dict[str, object]) -> Iterator[tuple[str, str]]:
    pending = list(arguments.items())
    while pending:
        key, value = pending.pop()
        yield "", key
        if isinstance(value, str):
            yield key, value
        elif isinstance(value, dict):
            pending += value.items()
        elif isinstance(value, list):
            pending += ((key, item) for item in value)


def _stray_tag(value: str) -> re.Match[str] | None:
    """The first tag that is neither quoted nor part of a well-formed element."""
    opened: dict[str, list[re.Match[str]]] = {}
    tokens = []
    for _, tag in zip(range(_MOST_TAGS), _TAG.finditer(value), strict=False):
        element = tag["element"]
        if element and not tag["closing"]:
            opened.setdefault(element, []).append(tag)
        elif element and opened.get(element):
            opened[element].pop()
        elif not _is_quoted(tag):
            if element:
                return tag
            tokens.append(tag)
    unclosed = [tag for tags in opened.values() for tag in tags if _opens_a_call(tag)]
    # A prompt template opens its turns as well as ending them.
    is_template = any(word in tag[0] for tag in tokens for word in ("start", "user", "[INST"))
    return next(iter(unclosed + ([] if is_template and len(tokens) > 2 else tokens)), None)


def _opens_a_call(tag: re.Match[str]) -> bool:
    template_only = tag["tail"] == "=" or tag["element"] in ("tool_call", "arg_key", "arg_value")
    # A file may hold a fragment of XML. A one-line query or path does not.
    in_one_line = tag["element"] == "parameter" and tag.string.count("<") == 1 < tag.start()
    return (template_only or (in_one_line and " name=" in tag.string)) and not _is_quoted(tag)


def _is_quoted(tag: re.Match[str]) -> bool:
    before = tag.string[max(0, tag.start() - _LINE_CHARS) : tag.start()].rpartition("\n")[2]
    after = tag.string[tag.end() : tag.end() + _LINE_CHARS].partition("\n")[0]
    if tag.string.count("```", 0, tag.start()) % 2 and "```" in tag.string[tag.end() :]:
        return True
    if _MID_SENTENCE.search(f"{before[-2:]}<>{after[:2]}"):
        return True  # "it strips </think> from replies"
    if _MESSAGE_FLAG.search(before):
        return False  # these quotes are the shell's
    before = _APOSTROPHE.sub("", before)
    return any(before.count(quote) % 2 and quote in after for quote in "'\"`")
