"""A Kubernetes Secret in YAML, whose values are secret whatever their names."""

import re

from hermes_otel.redact.masks import Hit
from hermes_otel.redact.values import is_stand_in

_NEARBY = 4000
_BLOCK = re.compile(r"(?:data|stringData): *+\r?\n(?P<indent> {1,40}+)[\w.-]{1,253}+: ++")
_DOCUMENT_END = re.compile(r"\n-[- ]")  # also `--`, where a dash was taken for a diff's margin
_VALUE = re.compile(r"(?:^|\n *+[\w.-]++: )[\"']?([^\r\n\"']*+)")


class SecretManifests:
    anchors = ("data:\n", "data:\r")

    def read(self, text: str, at: int) -> Hit | None:
        at -= len("string") * text.endswith("string", 0, at)
        block = _BLOCK.match(text, at)
        if block is None or text[at - 1 : at].isalpha():
            return None
        # The rest of the first entry's line, and all that is indented as far.
        entries = re.compile(rf"[^\r\n]*+(?>\r?\n{block['indent']}[^\r\n]*+)*+")
        values = entries.match(text, block.end())
        if values is None or all(map(is_stand_in, _VALUE.findall(values[0]))):
            return None
        if text.find("Secret", max(0, at - _NEARBY), values.end() + _NEARBY) < 0:
            return None
        before = _DOCUMENT_END.split(text[max(0, at - _NEARBY) : at])[-1]
        after = _DOCUMENT_END.split(text[values.end() : values.end() + _NEARBY])[0]
        # The first line may still have its margin.
        indent = before[len(before.rstrip(" ")) :]
        kind = rf"""(?:\A(?:[^\n]*[^\w\n])?|\n{indent})kind: ["']?Secret["']?\r?(?:\n|\Z)"""
        return Hit(*values.span(), "named_secret") if re.search(kind, before + after) else None
