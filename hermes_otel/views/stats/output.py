"""Rows of figures as a table."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from rich.cells import cell_len
from rich.text import Text

from hermes_otel.model.durations import format_duration
from hermes_otel.model.timesplit import TimeSplit
from hermes_otel.views import numbers
from hermes_otel.views.stats.figures import GROUPINGS, By, StatsRow
from hermes_otel.views.terminal import one_line, wrapped

_NOUNS = {"tool": "call", "llm": "call", "turn": "turn", "cron": "run"}
_SOURCES = {
    "hermes": "as Hermes recorded it",
    "settings": "by the 'prices' setting",
    "price_list": "by Hermes' price list",
}
_GAP = "  "

_Columns = dict[str, Callable[[StatsRow], str]]
_TOOL_COLUMNS: _Columns = {"UNMEASURED": lambda row: f"{row['unmeasured']:,}"}
_SPENDING_COLUMNS: _Columns = {
    "IN": lambda row: numbers.compact(row["input_tokens"]),
    "CACHED": lambda row: _cached_share(row["cached_tokens"], row["input_tokens"]),
    "OUT": lambda row: numbers.compact(row["output_tokens"]),
    "COST": lambda row: numbers.money(row["cost_usd"]) + "+" * _is_partly_priced(row),
}


def table(rows: Sequence[StatsRow], by: By, width: int, limit: int | None = None) -> Iterator[Text]:
    """The notes are about all rows, also those past the `limit`."""
    noun, with_spend = _NOUNS[GROUPINGS[by].kind], GROUPINGS[by].kind != "tool"
    first = _timings(noun)
    rest = _SPENDING_COLUMNS if with_spend else _TOOL_COLUMNS
    widths = {
        title: max(len(title), *(len(cell(row)) for row in rows))
        for title, cell in (first | rest).items()
    }
    longest_name = max(len(by), *(cell_len(_name(row, by)) for row in rows))

    def room_beside(columns: _Columns) -> int:
        return width - sum(widths[title] + len(_GAP) for title in columns)

    # Names are never cut, since an id has to be copied. Long ones get two tables.
    for columns in [first | rest] if longest_name <= room_beside(first | rest) else [first, rest]:
        room = max(len(by), min(longest_name, room_beside(columns)))
        titles = (_GAP + title.rjust(widths[title]) for title in columns)
        yield Text(by.upper().ljust(room) + "".join(titles), "bold")
        for row in rows[:limit]:
            line = Text(_name(row, by))
            if line.cell_len > room:
                yield from wrapped(line, width)
                line = Text()
            line.pad_right(room - line.cell_len)
            for title, cell in columns.items():
                style = "red" if title == "ERRORS" and row["errors"] else None
                line.append(_GAP + cell(row).rjust(widths[title]), style)
            yield line
        yield Text()
    for note in _notes(rows, noun, with_spend):
        yield from wrapped(Text(note, "dim"), width)


def _name(row: StatsRow, by: By) -> str:
    return one_line(row[by] or "(unknown)")


def _timings(noun: str) -> _Columns:
    return {
        f"{noun}s".upper(): lambda row: f"{row['calls']:,}",
        "ERRORS": lambda row: (
            f"{row['errors']:,} ({numbers.percent(row['error_rate'])})"
            if row["error_rate"]
            else "0"
        ),
        "P50": lambda row: _duration(row["p50_ms"]),
        "P95": lambda row: _duration(row["p95_ms"]),
        "P99": lambda row: _duration(row["p99_ms"]),
    }


def _duration(ms: float | None) -> str:
    if ms is None:
        return numbers.UNKNOWN
    # One unit, to keep the columns narrow.
    if ms < 59_950:
        return format_duration(ms / 1000)
    return f"{ms / 60_000:.3g} min" if ms < 5_400_000 else f"{ms / 3_600_000:.1f} h"


def _is_partly_priced(row: StatsRow) -> bool:
    return bool(row["cost_usd"] is not None and row["unpriced_tokens"])


def _notes(rows: Sequence[StatsRow], noun: str, with_spend: bool) -> Iterator[str]:
    calls = numbers.plural(sum(row["calls"] for row in rows), noun)
    if unmeasured := sum(row["unmeasured"] for row in rows):
        yield f"{unmeasured:,} of {calls} had no measured duration: percentiles leave them out."
    else:
        yield f"{calls}, all with a measured duration."
    if split_turns := sum(row.get("split_turns", 0) for row in rows):
        parts = TimeSplit(*(_total(rows, name) for name in TimeSplit._fields))
        yield f"Time in {numbers.plural(split_turns, 'turn')}: {numbers.time_split(parts)}."
    if with_spend:
        yield from _spending_notes(rows)


def _spending_notes(rows: Sequence[StatsRow]) -> Iterator[str]:
    used_in, used_out = _total(rows, "input_tokens"), _total(rows, "output_tokens")
    if used_in or used_out:
        yield f"Tokens: {numbers.tokens(used_in, used_out)}."
    if cached := _total(rows, "cached_tokens"):
        saving = sum(row["cache_saving_usd"] or 0 for row in rows)
        saved = f", which saved {numbers.money(saving)}" if saving > 0 else ""
        yield f"The cache served {_cached_share(cached, used_in)} of the input{saved}."
    costs: Counter[str] = Counter()
    for row in rows:
        costs.update(row["cost_sources"])
    if costs:
        parts = (f"{numbers.money(usd)} {_SOURCES[source]}" for source, usd in costs.items())
        yield f"Known cost: {', '.join(parts)}."
    if unpriced := _total(rows, "unpriced_tokens"):
        if any(map(_is_partly_priced, rows)):
            yield "A cost with + leaves out tokens whose price is unknown."
        yield f"{numbers.compact(unpriced)} tokens have no price: add their model to 'prices'."


def _total(rows: Sequence[StatsRow], field: str) -> int:
    return sum(row[field] or 0 for row in rows)


def _cached_share(cached: int | None, used: int | None) -> str:
    return numbers.percent(round((cached or 0) / used, 2)) if used else numbers.UNKNOWN
