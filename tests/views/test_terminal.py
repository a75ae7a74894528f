import io
import unicodedata

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from rich.text import Text

from hermes_otel.views import numbers
from hermes_otel.views.attach.activity import LiveActivity
from hermes_otel.views.attach.board import board
from hermes_otel.views.attach.events import Events
from hermes_otel.views.stats.figures import GROUPINGS
from hermes_otel.views.stats.output import table
from hermes_otel.views.terminal import Screen, printable
from hermes_otel.views.tree.drawing import draw
from hermes_otel.views.tree.headings import listing
from tests.views import made


def columns(line):
    return sum(1 + (unicodedata.east_asian_width(one) in "WF") for one in line)


@given(st.text(st.characters(exclude_categories=())))
@example(made.HOSTILE)
def test_no_control_or_format_character_is_printable(text):
    left = {unicodedata.category(character) for character in printable(text)}
    assert not left & {"Cc", "Cf", "Cs", "Zl", "Zp"}


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("\x1b[1;31mFAILED\x1b[0m tests", "FAILED tests"),
        ("\x1b]8;;http://example.invalid\x1b\\here\x1b]8;;\x1b\\", "here"),
        ("one\ntwo\tthree", "one two three"),
        ("exe.\u202etxt", "exe.?txt"),
        ("café 漢字 🙂", "café 漢字 🙂"),
    ],
)
def test_the_words_are_kept(text, shown):
    assert printable(text) == shown


def every_view(width):
    work = made.hostile_work()
    yield from draw(made.story(*work), width)
    yield from listing(made.choice(*work).families, width)
    for by in GROUPINGS.keys() - {"job", "command"}:
        yield from table(made.stats(by, work[:3]), by, width)
    live = made.batch(*work, open_spans=list(made.hostile_work(status="unfinished")[:3]))
    activity = LiveActivity(lambda profile: False)
    activity.add(live)
    yield from board(activity, made.HOSTILE, made.T0 + 5, width, 60)
    yield from Events().lines(live, width)


@pytest.mark.parametrize("encoding", ["utf-8", "ascii", "latin-1", "euc-jp"])
@pytest.mark.parametrize("width", [50, 80, 120])
def test_every_view_keeps_hostile_text_inert_and_within_its_width(width, encoding):
    stream = io.TextIOWrapper(io.BytesIO(), encoding)
    Screen(stream).print(every_view(width))
    lines = stream.buffer.getvalue().decode(encoding).split("\n")
    assert sum("<script>" in line for line in lines) > 5
    assert all(line.isprintable() for line in lines)
    assert max(map(columns, lines)) == width


class Terminal(io.TextIOWrapper):
    def isatty(self):
        return True


@pytest.mark.parametrize(
    ("variables", "coloured"), [({}, True), ({"NO_COLOR": "1"}, False), ({"TERM": "dumb"}, False)]
)
def test_a_terminal_gets_colour_unless_it_declines(monkeypatch, variables, coloured):
    for name, value in ({"TERM": "xterm", "NO_COLOR": ""} | variables).items():
        monkeypatch.setenv(name, value)
    stream = Terminal(io.BytesIO(), "utf-8")
    Screen(stream).print([Text("failed", "red")])
    assert stream.buffer.getvalue() == (b"\x1b[31mfailed\x1b[0m\n" if coloured else b"failed\n")


def test_numbers_round_without_misleading():
    counts = (None, 0, 999, 1000, 13_049, 999_499, 999_500, 2_500_000_000)
    assert list(map(numbers.compact, counts)) == [
        "–",
        "0",
        "999",
        "1k",
        "13k",
        "999k",
        "1M",
        "2.5B",
    ]
    sums = (None, 0, 0.00001, 0.0123, 1234.5)
    assert list(map(numbers.money, sums)) == ["–", "$0.00", "<$0.0001", "$0.0123", "$1,234.50"]
    assert list(map(numbers.percent, (0.0004, 0.048, 1))) == ["<0.1%", "4.8%", "100%"]
    assert {numbers.local_time(ts, "%F") for ts in (0, 1e30)} == {"–"}
