"""The rules alone, with no files: for a clock, a sleep or a status that a test makes up."""

from collections import Counter

import msgspec

from hermes_otel.detect.engine import Detectors
from hermes_otel.detect.rules import RULES
from hermes_otel.detect.settings import DetectSettings
from hermes_otel.hermes.catalogue import read_line
from hermes_otel.model.moment import Moment
from hermes_otel.model.status import HomeStatus
from hermes_otel.redact.redactor import Redactor
from hermes_otel.redact.settings import RedactSettings
from tests.support.homes import T0


class Engine:
    """An engine that is restarted from its saved state after every step, if asked."""

    def __init__(self, restarts=False, saved=None, rules=RULES, **settings):
        self.rules, self.counts = rules, Counter()
        self.settings, self.restarts, self.saved = DetectSettings(**settings), restarts, saved
        self.engine = self._start()

    def _start(self):
        redactor = Redactor(RedactSettings())
        return Detectors(
            self.settings,
            instance="i",
            profile="p",
            redactor=redactor,
            counts=self.counts,
            rules=self.rules,
            saved=self.saved,
        )

    def line(self, at, message, place=None):
        event = read_line(message, T0 + at, f"stamp {at}", logger="gateway.run")
        self.engine.on_line(event, place)
        return self._take()

    def clock(self, at, woke=None, sources=(), ends=None, **status):
        moment = Moment(
            now=T0 + at,
            open_turns=[],
            open_spans=[],
            sources=list(sources),
            log_ends=ends or {},
            woke_ts=woke and T0 + woke,
        )
        self.engine.on_clock(moment, HomeStatus(**status))
        return self._take()

    def _take(self):
        found = self.engine.take()
        if (state := self.engine.state()) is not None:
            self.saved = msgspec.json.encode(state)
        if self.restarts:
            self.engine = self._start()
        return found
