"""One profile, from its files to what is safe to store: read, join, detect, redact."""

from collections.abc import Callable, Mapping
from functools import partial

from hermes_otel.assemble import grace, saving
from hermes_otel.assemble.context import JoinContext, fingerprint
from hermes_otel.assemble.work import Container, TurnWork
from hermes_otel.feed.buffer import NEVER
from hermes_otel.feed.feed import Feed
from hermes_otel.feed.periods import Period
from hermes_otel.feed.source import TimedEvents, Writer
from hermes_otel.feed.transcripts import ROWS_AT_ONCE
from hermes_otel.hermes.catalogue import on
from hermes_otel.hermes.layout import Layout
from hermes_otel.hermes.lines.cron import CronStart, JobEvent
from hermes_otel.model.anomalies import ErrorBoundary
from hermes_otel.model.events import LogEvent, Row
from hermes_otel.model.facts import Fact, JobRun, ModelUsage
from hermes_otel.model.health import SourceHealth
from hermes_otel.pipeline.batching import Batcher, name_of
from hermes_otel.pipeline.clock import ClockReading, InputClock
from hermes_otel.pipeline.config import PipelineConfig
from hermes_otel.pipeline.detection import Detection
from hermes_otel.redact.aliases import SessionAliases
from hermes_otel.sources.database import DatabaseError
from hermes_otel.store.batch import Batch

_TRANSCRIPTS_PER_STEP, _TRANSCRIPT_CHARS_PER_STEP = 100, 2 << 20
_RECALLED_ROWS = 2000
_READS_PER_BULK_STEP = 5  # where nobody waits, fewer commits cost less
_TICK_S = 5.0
_PRESENT_S = 30.0  # the input's clock is this close to the wall's, once it has caught up
_FOLLOW_UP_S = 0.05
# SQLite shows a commit to readers a moment after the write that woke us.
_FOLLOW_UP_FOR_S = 0.3
_BUSY_PAUSE_S = 0.5

OnLine = Callable[[LogEvent, TurnWork | Container | None], None]


class ProfilePipeline:
    def __init__(
        self,
        layout: Layout,
        config: PipelineConfig,
        saved: Mapping[str, bytes] | None,
        time: ClockReading,
        *,
        needs_rows: bool = False,
    ) -> None:
        """With `saved`, each batch also says how to resume.

        With `needs_rows`, raises DatabaseError rather than resume an open turn without its rows.
        """
        self.layout, self._config, resumable = layout, config, saved is not None
        self.name = name_of(layout)
        saved = saved or {}
        hashed = partial(fingerprint, config.pseudonyms)
        self.feed = Feed(layout, config.feed, saved, config.health, hashed)
        for health in self.feed.health.values():
            config.name_owner(health, layout)
        context = JoinContext(
            profile=layout.profile,
            instance=config.instance_of(layout),
            id_scope=config.id_scope(layout),
            lookup=self.feed.lookup,
            pseudonyms=config.pseudonyms,
            prices=config.prices,
            with_content=config.capture == "content",
            with_messages=config.with_spans,
            counts=config.health.counts,
            open_bytes=config.open_bytes,
        )
        self._aliases = SessionAliases(config.gate.identifier)
        try:
            if saved and self.feed.database.exists():
                saved = self._with_unsaved_text(saved)
            self._assembler = saving.restore(context, saved, self.feed.database.rows_by_id)
        except DatabaseError:
            if needs_rows:
                self.feed.close()
                raise
            self._assembler = saving.restore(context, saved, lambda ids: [])
        finally:
            self.feed.release()
        self._detection = (
            Detection(layout, config, saved.get("detectors")) if config.detect else None
        )
        self._assembler.output.with_turns = config.detect
        self._clock = InputClock(time)
        self._boundary = ErrorBoundary(config.health.counts, "handling Hermes' work")
        aliases = self._aliases if resumable else None
        self._batcher = Batcher(
            layout, config, self.feed, self._assembler, self._detection, aliases
        )
        hide_prompt = self.feed.job_names.hide_prompt
        self._hiders = on(hide_prompt, CronStart) | on(hide_prompt, JobEvent)
        self._next_tick = self._changed_at = time.steady
        self._reached_present = False
        self.on_line: OnLine | None = None
        self.more = True  # whether another step would get further at once

    def narrow(self, period: Period, *, wanted_from: float | None = None) -> None:
        """Read only `period`. What was over before `wanted_from` is only context, and not given."""
        self.feed.narrow(period)
        if wanted_from is not None:
            self._batcher.want_from(wanted_from)

    def step(self, time: ClockReading, writer: Writer) -> Batch | None:
        """Read a bounded amount, and give what became final. None if nothing changed."""
        try:
            for _ in range(1 if writer is Writer.ACTIVE else _READS_PER_BULK_STEP):
                events = self.feed.read(time.steady, writer)
                self._assemble(events)
                self.more = self.feed.more
                if events or self.more or self.feed.holding:
                    self._clock.heard(_input_time(events, self.input_ts), time)
                    self._changed_at = time.steady
                if not self.more:
                    break
            if not self.more and writer is Writer.ACTIVE:
                with self._boundary:
                    self._keep_up(time)
            live = not self.more and writer is Writer.ACTIVE
            return self._batch(show_open=live, caught_up=live and not self.feed.holding)
        finally:
            self.feed.release()

    def settle(self, now: float, writer: Writer) -> Batch | None:
        """All has been read: judge it as of `now`. Call again while `more`."""
        assembler = self._assembler
        try:
            if not self.more:
                # Nobody will wait to see whether a delivery that has just been made fails.
                assembler.advance(now + (grace.DELIVERY_S if writer is Writer.PAUSED else 0))
                self._hand_over()
                self._tick(now, now)
                if writer is Writer.GONE:
                    assembler.finish_all()
                else:
                    assembler.release_ready(now)
            self.more = self._take_transcripts(now, writer)
            if writer is Writer.GONE and not self.more:
                assembler.finish_all()
            self._hand_over()
            return self._batch(show_open=writer is Writer.PAUSED, caught_up=not self.more)
        finally:
            self.feed.release()

    def has_open_work_from_before(self, ts: float) -> bool:
        """A connection does not count: it may stay open for days."""
        containers = self._assembler.containers.open.values()
        return any(one.start < ts and one.kind != "connection" for one in containers) or any(
            turn.start < ts for _, turn in self._assembler.conversations.open_turns()
        )

    def give_up_open_work(self) -> Batch | None:
        """Let it leave as it stands, unjudged."""
        return self._batch_after(self._assembler.finish_all)

    def take_old_transcripts(self) -> Batch | None:
        """Call again while `more`."""

        def take() -> None:
            self.more = self._take_transcripts(NEVER, Writer.GONE)

        return self._batch_after(take)

    @property
    def input_ts(self) -> float | None:
        return self._clock.input_ts

    @property
    def sources(self) -> dict[str, SourceHealth]:
        """As `Health.sources` has them."""
        return {f"{self.name}:{name}": source for name, source in self.feed.health.items()}

    def announce_caught_up(self) -> None:
        """Have the next batch say so again, though there may be nothing else in it."""
        self._batcher.said_caught_up = False

    def note_change(self, time: ClockReading) -> None:
        """A file has changed."""
        self._changed_at = time.steady

    def pause(self, time: ClockReading) -> float | None:
        """How soon another step is needed even if no file changes, or None for no hurry."""
        if self.more:
            return 0.0
        if self.feed.database.error is not None:
            return _BUSY_PAUSE_S
        quiet = time.steady - self._changed_at
        if quiet < _FOLLOW_UP_FOR_S:
            return _FOLLOW_UP_S
        return _BUSY_PAUSE_S if quiet < grace.OTHER_SOURCE_S + 1 else None

    def close(self) -> None:
        self._assembler.give_back_budget()
        self.feed.close()

    def _with_unsaved_text(self, saved: Mapping[str, bytes]) -> Mapping[str, bytes]:
        """What is too private to be saved is looked up again. May raise DatabaseError."""
        db = self.feed.database.db
        if self._config.capture == "content":
            self._config.gate.recall_printed(db.newest_rows(_RECALLED_ROWS))
        return self._aliases.restored(saved, db.unusual_session_ids)

    def _batch_after(self, work: Callable[[], None]) -> Batch | None:
        try:
            with self._boundary:
                work()
            self._assembler.output.finished.clear()
            return self._batch(show_open=False, caught_up=False)
        finally:
            self.feed.release()

    def _assemble(self, events: TimedEvents) -> None:
        assembler, finished = self._assembler, self._assembler.output.finished
        observed = self._detection or self._batcher.shipped_levels or self.on_line
        start = self.feed.period.start
        for time, event in events:
            try:
                if time < start and isinstance(event, LogEvent):
                    if self._detection is not None:
                        self._detection.line(event, None)
                    continue
                if time < start and isinstance(event, JobRun):
                    if self._detection is not None:
                        self._detection.earlier_run(event)
                    continue
                if time > assembler.due:
                    assembler.reach(time)
                    self._hand_over()
                if isinstance(event, LogEvent):
                    if hide_prompt := self._hiders.get(event.kind):
                        hide_prompt(event)
                    work = assembler.line(event)
                    if observed:
                        self._observe(event, work)
                    if finished:
                        self._hand_over()
                elif isinstance(event, Row):
                    assembler.row(event)
                else:
                    self._fact(event)
            except Exception as error:  # as `with`, which would cost a call for every event
                self._boundary.report(error)
        if self._detection is not None:
            self._detection.judge_queued()
        self._batcher.open_work_changed |= bool(events)

    def _fact(self, fact: Fact) -> None:
        if isinstance(fact, ModelUsage):
            self._batcher.add_usage(fact)
        self._assembler.fact(fact)
        self._hand_over()
        if self._detection is not None:
            self._detection.fact(fact)

    def _observe(self, event: LogEvent, work: TurnWork | Container | None) -> None:
        place = None if work is None else self._assembler.place_of(work)
        if self._detection is not None:
            self._detection.line(event, place)
        if event.level in self._batcher.shipped_levels:
            self._batcher.add_line(event, place)
        if self.on_line is not None:
            self.on_line(event, work)

    def _keep_up(self, time: ClockReading) -> None:
        woke_ts = self._clock.woke_ts
        now, assembler = self._clock.now(time), self._assembler
        if self._clock.woke_ts != woke_ts:
            assembler.woke(time.epoch)
        if now is not None:
            if now >= assembler.due:
                assembler.advance(now)
            assembler.release_ready(now)
        if self.feed.holding:
            self._hand_over()
            if self.feed.database.error is None:
                return
        else:
            self.more = self._take_transcripts(time.epoch, Writer.ACTIVE)
            self._hand_over()
        if now is not None and time.steady >= self._next_tick:
            self._next_tick = time.steady + _TICK_S
            self._tick(now, time.epoch)

    def _take_transcripts(self, now: float, writer: Writer) -> bool:
        """Returns whether more are waiting."""
        due = self.feed.transcripts_due(now, writer, self._assembler.has_open_turn)
        taken = count = chars = 0
        for session_id, rows in due:
            if rows:
                with self._boundary:
                    self._assembler.transcript(session_id, rows)
                self._hand_over()
                if self._detection is not None:
                    self._detection.judge_queued()  # before the next file's text is loaded
                taken, count = taken + 1, count + len(rows)
                chars += sum(row.chars for row in rows)
            full = count >= ROWS_AT_ONCE or chars > _TRANSCRIPT_CHARS_PER_STEP
            if full or taken == _TRANSCRIPTS_PER_STEP:
                return True
        return False

    def _tick(self, now: float, wall_ts: float) -> None:
        self._assembler.check_leases(now)
        self._hand_over()
        if self._detection is not None:
            self._detection.tick(now, self._assembler.open_work(), self.feed, self._clock.woke_ts)
            self._reached_present |= wall_ts - now < _PRESENT_S
            with self._boundary:
                checks = self._detection.checks(wall_ts, judged=self._reached_present)
                self._batcher.set_checks(checks)

    def _hand_over(self) -> None:
        finished = self._assembler.output.finished
        if self._detection is not None:
            for work in finished:
                self._detection.finished(work)
        finished.clear()

    def _batch(self, *, show_open: bool, caught_up: bool) -> Batch | None:
        if not self._assembler.conversations.active:
            self._assembler.give_back_budget()
        read_to = (self.input_ts or -NEVER) if self.more or self.feed.holding else NEVER
        return self._batcher.take(read_to, show_open=show_open, caught_up=caught_up)


def _input_time(events: TimedEvents, before: float | None) -> float | None:
    if not events:
        return None
    time, event = events[-1]
    # A row that changed in place may be placed by when it began.
    return time if isinstance(event, LogEvent | Row) else max(time, before or time)
