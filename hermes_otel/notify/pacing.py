"""How incidents are shared out among messages, so that a storm stays readable."""

from collections import defaultdict

from hermes_otel.model.finding import LAYERS, rank
from hermes_otel.notify.alert import Alert
from hermes_otel.notify.settings import NotifySettings
from hermes_otel.store.alerts import MessageStreak, NotifierState

# The pause after the first, second, third... message about the same trouble; then `repeat_s`.
PAUSES_S = (0, 0, 60, 300, 900)
# The last word on a flapping condition may be "resolved", which must not stand for long.
CONDITION_PAUSE_S = 300
_HOUR_S = 3600


class Pacer:
    def __init__(self, state: NotifierState, settings: NotifySettings) -> None:
        self._state = state
        self._settings = settings

    def messages(self, alerts: list[Alert], now: float, flush: bool) -> list[list[Alert]]:
        """The messages that may go now. With `flush` nothing is held back."""
        # There is at most one "resolved" for each message that was allowed, so it has no limit.
        closing = [alert for alert in alerts if _closes(alert)]
        news = _grouped([alert for alert in alerts if not _closes(alert)])
        if not flush:
            news = [group for group in news if any(self._has_paused(i, now) for i in group)]
        recent = [ts for ts in self._state.sent if 0 <= now - ts < _HOUR_S]
        # Half of the hour's messages may go at once. The rest are spread over it, as digests.
        limit = self._settings.max_per_hour
        burst = limit // 2
        if news and len(recent) + len(news) > burst:
            spaced = len(recent) < max(burst, 1) or now - max(recent) >= _HOUR_S / (limit - burst)
            news = [[i for group in news for i in group]] if flush or spaced else []
        return [_most_severe_first(group) for group in (closing, *news) if group]

    def record(self, message: list[Alert], now: float) -> None:
        state = self._state
        topics = {alert.topic for alert in message if not _closes(alert)}
        if not topics:
            return
        state.sent = [ts for ts in state.sent if 0 <= now - ts < _HOUR_S] + [now]
        state.streaks = {
            topic: streak
            for topic, streak in state.streaks.items()
            if now - streak.last_ts < 2 * self._settings.repeat_s
        }
        for topic in topics:
            before = state.streaks.get(topic)
            state.streaks[topic] = MessageStreak(before.messages + 1 if before else 1, now)

    def _has_paused(self, alert: Alert, now: float) -> bool:
        streak = self._state.streaks.get(alert.topic)
        if streak is None or alert.told_as is not None:
            return True
        pause_s = self._settings.repeat_s
        if streak.messages <= len(PAUSES_S):
            pause_s = min(pause_s, PAUSES_S[streak.messages - 1])
        if alert.head.condition and not alert.resolved:
            pause_s = min(pause_s, CONDITION_PAUSE_S)
        return not 0 <= now - streak.last_ts < pause_s


def _closes(alert: Alert) -> bool:
    return alert.resolved and alert.told_as is not None


def _grouped(alerts: list[Alert]) -> list[list[Alert]]:
    """What went wrong in one trace goes together, and so do repeats of one trouble."""
    by_trace = defaultdict(list)
    for alert in alerts:
        by_trace[alert.head.trace_id or alert.head.id].append(alert)
    by_topic: dict[str, list[Alert]] = defaultdict(list)
    for group in by_trace.values():
        by_topic[_most_severe_first(group)[0].topic] += group
    return list(by_topic.values())


def _most_severe_first(alerts: list[Alert]) -> list[Alert]:
    return sorted(
        alerts,
        key=lambda i: (i.resolved, -rank(i.severity), LAYERS.index(i.cause.layer), i.head.ts),
    )
