"""Keeps lines and rows together where the clock was set back, so that some times came twice.

Whichever source comes to that place first waits for the other. Then both go on from the earlier
time, as they did when they were written.
"""

from hermes_otel.feed.buffer import NEVER
from hermes_otel.feed.logs import Logs
from hermes_otel.feed.rows import Rows
from hermes_otel.hermes.lines.models import LlmCall
from hermes_otel.hermes.lines.tools import ToolEnded
from hermes_otel.hermes.lines.turns import TurnStart

_SAVING_S = 2.0  # between a line and its row
_WITH_A_ROW = (TurnStart, LlmCall, ToolEnded)


class Setbacks:
    def __init__(self, logs: Logs, rows: Rows) -> None:
        self._logs, self._rows = logs, rows
        self._last_row_ts: float | None = None  # that the lines before their setback call for

    @property
    def ahead(self) -> bool:
        return self._logs.setback is not None or self._rows.setback is not None

    @property
    def reached(self) -> bool:
        return 0 in (self._logs.setback, self._rows.setback)

    def go_on(self, *, more_logs: bool, more_rows: bool) -> None:
        """Past a setback, once the other source has given all from before it."""
        logs, rows = self._logs, self._rows
        if logs.setback == 0:
            if rows.setback == 0:
                rows.rewind()
            elif more_rows or (rows.times and rows.times[0] <= self.rows_until()):
                return
            logs.rewind()
            self._last_row_ts = None
        elif rows.setback == 0 and not more_logs:
            next_line_ts = logs.times[0] if logs.times else None
            if next_line_ts is None or next_line_ts > self._logs_until():
                rows.find_setback()  # the log shows none, so these are only old messages

    def horizons(self, of_logs: float, of_rows: float) -> tuple[float, float]:
        """What a source has to give before its setback is all that others need wait for."""
        logs, rows = self._logs, self._rows
        if logs.setback is not None:
            of_logs = logs.ts_before_setback + _SAVING_S
        if rows.times and rows.times[0] > self.rows_until():
            of_rows = NEVER
        elif rows.setback is not None:
            of_rows = self._logs_until()
        return of_logs, of_rows

    def rows_until(self) -> float:
        """Later rows were saved after the log's setback, though they may show none themselves."""
        logs, rows = self._logs, self._rows
        if logs.setback is None:
            return NEVER
        latest = logs.ts_before_setback + _SAVING_S
        if rows.setback is not None:
            return latest
        if self._last_row_ts is None:
            lines = (one for one in logs.events[: logs.setback] if isinstance(one, _WITH_A_ROW))
            saved = [line.ts + _SAVING_S for line in lines]
            self._last_row_ts = max([logs.events[logs.setback].ts - _SAVING_S, *saved])
        return min(self._last_row_ts, latest)

    def _logs_until(self) -> float:
        """Just before the next line whose row is not among those before the rows' setback."""
        logs, after_ts = self._logs, self._rows.ts_before_setback + _SAVING_S
        lines = zip(logs.times[: logs.setback], logs.events, strict=False)
        times = (ts for ts, line in lines if ts > after_ts and isinstance(line, _WITH_A_ROW))
        return next(times, NEVER) - 1e-3
