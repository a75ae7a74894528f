"""The model put mojibake into a reply, a file or a message."""

import re
from functools import cache
from itertools import chain

from hermes_otel.detect.claims.calls import CallEvidence
from hermes_otel.detect.claims.exchange import Exchange
from hermes_otel.detect.kind import Draft, Kind
from hermes_otel.detect.rule import Rule
from hermes_otel.detect.text import prose

KIND = Kind(
    name="garbled_text",
    severity="alert",
    layer="harness",
    next_step="Correct the text. If this recurs, check that the model server and any proxy "
    "stream UTF-8 whole, then try another quantisation or model.",
)
_WRITTEN_KEYS = ("content", "new_string", "file_content", "message", "prompt", "text", "patch")
_CODE = re.compile(r"`[^`\n]{1,200}`")
# Code that repairs mojibake, or tests for it, has to spell it out.
_REPAIRS = re.compile(
    r"replace\w{0,5}\s?[(=:]|\b(?:sed|grep|rg|ftfy|iconv|assert)\b|(?:en|de)code\(|mojibake", re.I
)
_ESCAPE_IN_A_WORD = re.compile(r"[a-zA-Z]\\u00[c-f][0-9a-f]|(?:\\u[4-9][0-9a-f]{3}){3}")
_UNUSUAL = re.compile("[^\\x00-\\x7fà-ÿ]")  # every kind of mojibake holds one of these
_HAN = re.compile("[一-鿿]")
_UTF8_HAN = re.compile(rb"(?:[\xe4-\xe9][\x80-\xbf]{2}){4}")


class GarbledText(Rule):
    name = "garbled_text"
    kinds = (KIND,)

    def examine(self, exchange: Exchange) -> Draft | None:
        for position, call in enumerate(exchange.calls):
            arguments = call.tool.arguments or ""
            plain = arguments.isascii() and "\\u" not in arguments
            if found := None if plain else _in_arguments(call):
                if not _is_accounted_for(exchange, exchange.calls[:position]):
                    return _draft(found, call)
                break
        if exchange.reply.isascii() and "\\u" not in exchange.reply:
            return None
        found = _mojibake(_CODE.sub("", exchange.reply)) or _escapes(exchange.reply)
        if not found or _is_accounted_for(exchange, exchange.calls):
            return None
        return _draft(found, None)


def _in_arguments(call: CallEvidence) -> re.Match[str] | None:
    if _mojibake(call.argument("old_string")):
        return None
    path = call.argument("path")
    for key in (*_WRITTEN_KEYS, "command", "code"):
        text = call.argument(key)
        is_prose = key == "message" or (key == "content" and path.endswith((".md", ".txt")))
        found = _mojibake(text) or (_escapes(text) if is_prose else None)
        if found and not _REPAIRS.search(text):
            return found
    return None


def _is_accounted_for(exchange: Exchange, earlier: list[CallEvidence]) -> bool:
    """The text was garbled before the model saw it, or garbling is the subject."""
    if exchange.request.is_about("encodings") or exchange.earlier_calls is None:
        return True
    if exchange.prose and exchange.prose.says("encodings"):
        return True
    asked = [exchange.turn.prompt or "", *(request.raw for request in exchange.earlier_requests)]
    read = (
        text
        for call in (*earlier, *exchange.earlier_calls)
        if "write" not in call.actions
        for text in (call.output, prose.edges(str(call.result)))
    )
    return any(_mojibake(text) or _escapes(text) for text in chain(asked, read))


def _escapes(text: str) -> re.Match[str] | None:
    """Escapes left in prose. A text that also has such letters plain is talking about escapes."""
    if "\\u" not in text or not text.isascii():
        return None
    return _ESCAPE_IN_A_WORD.search("\n".join(s.raw for s in prose.sentences(_CODE.sub("", text))))


def _mojibake(text: str) -> re.Match[str] | None:
    if text.isascii() or not _UNUSUAL.search(text):
        return None
    found = _pattern().search(text)
    # Chinese that was read as GBK is still Chinese characters, whose bytes spell valid UTF-8.
    if not found and (han := _HAN.search(text)) and _UTF8_HAN.search(text.encode("gbk", "ignore")):
        return han
    return found


@cache
def _pattern() -> re.Pattern[str]:
    """What UTF-8 looks like when it is read in another encoding."""

    def tails(encoding: str) -> str:
        return f"[{re.escape(bytes(range(0x80, 0xC0)).decode(encoding, 'ignore'))}\x80-\x9f]"

    western, cyrillic = tails("cp1252"), tails("cp1251")
    return re.compile(
        "|".join(
            (
                # Capitals such as the Ã of "IRMÃ" may stand before a closing quote or a space.
                rf"(?<![A-ZÇĐ])[ÃÂ]{western}|[ÃÂ](?![”’»…\xa0—–]){western}|[a-z][ÅÄ]{western}| Ã  ",
                rf"â[€‚„†ˆ‰œ\x80-\x9f]{western}|â€|ðŸ|ð\x9f|ï[»¿¼]{western}",
                rf"(?:[ÐÑÎÏ×ØÙ]{western}){{3}}|(?:[à-í]{western}{{2}}){{2}}",
                rf"вЂ{cyrillic}|(?:[РС]{cyrillic}){{4}}",
                r"‚Ä[ôúùìîò¶]|[A-Za-z]√[©®†™ß¥º∂§±≠≥°ü]|ΓÇ[Öô£¥ö]|[a-z]├[⌐¿áºñ╢╝▒]",
                r"锟斤拷|烫烫烫烫|屯屯屯|鈥[檚檛溾濃]|鐨[勫勬勭勯]|锛[屽屾岃屼]|銆[傚傛傝佸]|浣犲ソ",
                r"[a-z][茅猫锚脿莽么眉盲枚脽帽贸铆谩煤][a-z]|[À-þ]{2}[¡-ª¬-º¼-¿÷×][¡-þ]{3}",
                r"[縺繧繝].[縺繧繝]|\w ?\ufffd|\ufffd[\w\ufffd]",
            )
        )
    )


def _draft(found: re.Match[str], call: CallEvidence | None) -> Draft:
    place = "the reply" if call is None else "what a tool was told to write"
    return Draft(
        KIND,
        f"There is mojibake in {place}.",
        ["neither the user's message nor an earlier tool result held any"],
        # Whole, since a cut made before redaction could leave half a secret.
        quotes=[f"garbled: {found[0]}", f"text: {found.string}"],
        span_id=call.tool.span_id if call else None,
        subject=call.tool.name if call else None,
    )
