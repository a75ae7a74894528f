"""Which scene is played when: a day of history, an eventful first half minute, then steady work."""

import heapq
import math
from collections.abc import Iterator
from itertools import count, cycle
from random import Random

from hermes_otel.demo.scene import LARGE_MODEL, SMALL_MODEL, Take

_MINUTE, _HOUR = 60, 3600
_HISTORY_S = 24 * _HOUR
_SMALL_MODEL_SHARE = 0.3

# How often each healthy scene is chosen.
_ROUTINE = {
    "telegram-chat": 6,
    "api-write-note": 3,
    "cli-search": 3,
    "cli-five-turns": 2,
    "cli-write-file": 2,
    "api-find-lock": 2,
    "api-subagents": 2,
    "telegram-subagents": 1,
    "cli-retry": 1,
}
_BLOCKED = "WARNING discord.gateway: Shard ID None heartbeat blocked for more than 60 seconds."
_NO_VISION = "ERROR tools.vision_tools: Error analyzing image: Error code: 402 - Out of credit."
# Times count from the moment at which the demo starts.
_STAGED = (
    Take(-16.6 * _HOUR, "model-fallback"),
    Take(-12.3 * _HOUR, "telegram-chat", warning=_BLOCKED),
    Take(-9.4 * _HOUR, "reply-undelivered"),
    Take(-5.7 * _HOUR, "repeated-failure", model=SMALL_MODEL),
    Take(-3.1 * _HOUR, "telegram-chat", warning=_NO_VISION),
    Take(-2.3 * _HOUR, "telegram-chat", warning=_NO_VISION),
    Take(-1.6 * _HOUR, "subagent-failed"),
    Take(-0.9 * _HOUR, "telegram-chat", warning=_NO_VISION),
    Take(-6, "api-subagents", slowness=2.0),
    Take(-4, "telegram-chat", slowness=1.6),
    Take(4, "unverified-claim", model=SMALL_MODEL),
    Take(6, "model-fallback"),
    Take(12, "contradicted-claim"),
)
_CACHE_OUTAGE = (-5 * _HOUR, -3.5 * _HOUR)  # of the large model
_LATER_FAILURES = ("narration-only", "cron-failed", "tool-call-as-text", "unverified-claim")


def programme(now: float) -> Iterator[Take]:
    """Endless, in order of time, and the same at every start."""
    for take in heapq.merge(_STAGED, _routine(), _cron_runs(), _later_failures()):
        missing = take.model == LARGE_MODEL and _CACHE_OUTAGE[0] < take.start < _CACHE_OUTAGE[1]
        yield take._replace(start=now + take.start, cached=not missing)


def _routine() -> Iterator[Take]:
    random = Random(1)
    at = float(-_HISTORY_S + _MINUTE)
    while True:
        [scene] = random.choices(list(_ROUTINE), list(_ROUTINE.values()))
        small = random.random() < _SMALL_MODEL_SHARE
        slowness = _slowness(random) * (0.7 if small else 1)
        yield Take(at, scene, slowness, SMALL_MODEL if small else LARGE_MODEL)
        if at < 0:
            # Busiest a few hours ago, and quietest half a day before that.
            busy = 1 + 0.75 * math.cos(math.tau * (at + 3 * _HOUR) / _HISTORY_S)
            at = min(0, at + random.uniform(0.2, 1.8) * 10 * _MINUTE / busy)
        elif at < _MINUTE:
            at += random.uniform(3, 6)  # sooner than a scene ends, so that work overlaps
        else:
            at += random.uniform(7, 15)


def _cron_runs() -> Iterator[Take]:
    random = Random(2)
    for at in count(-_HISTORY_S + 1, _HOUR):
        yield Take(at, "cron-job", _slowness(random))


def _later_failures() -> Iterator[Take]:
    return map(Take, count(5 * _MINUTE, 5 * _MINUTE), cycle(_LATER_FAILURES))


def _slowness(random: Random) -> float:
    """Mostly near 1, with the long tail that real latency has."""
    return min(2.5, max(0.8, random.lognormvariate(0.2, 0.4)))
