"""The checks, for a person and for a script."""

import json
from collections import Counter
from collections.abc import Iterator

import msgspec
from rich.text import Text

from hermes_otel.doctor.check import Section
from hermes_otel.views.terminal import hanging, one_line, wrapped

_MARKS = {"ok": ("ok", "green"), "warn": ("warn", "yellow"), "fail": ("FAIL", "bold red")}
_NAME_WIDTH = 13


def json_lines(sections: list[Section]) -> Iterator[str]:
    for section in sections:
        for check in section.checks:
            fields = {"schema": 1, "subject": section.subject, "check": check.name}
            outcome = {"status": check.status, "found": check.found, "remedy": check.remedy}
            shapes = msgspec.to_builtins(check.unknown_shapes)
            yield json.dumps(
                fields | outcome | ({} if shapes is None else {"unknown_shapes": shapes})
            )


def text_lines(sections: list[Section], width: int) -> Iterator[Text]:
    for section in sections:
        yield from wrapped(Text(one_line(section.subject), "bold"), width)
        for check in section.checks:
            mark, style = _MARKS[check.status]
            lead = Text.assemble("  ", (f"{mark:6}", style), f"{check.name:{_NAME_WIDTH}}")
            yield from hanging(lead, Text(one_line(check.found)), width)
            if check.remedy:
                lead = Text("To fix: ".rjust(len(lead)), "dim")
                yield from hanging(lead, Text(one_line(check.remedy)), width)
        yield Text()
    yield Text(_verdict(sections), "bold")


def _verdict(sections: list[Section]) -> str:
    tally = Counter[str](check.status for section in sections for check in section.checks)
    counted = [
        f"{tally[status]} {noun}{'s' * (tally[status] > 1)}"
        for status, noun in (("fail", "problem"), ("warn", "warning"))
        if tally[status]
    ]
    return f"{' and '.join(counted)}." if counted else "All is well."
