"""The moments that a chart marks: a change of model, or of Hermes' version."""

from collections import defaultdict
from typing import NamedTuple

from hermes_otel.store.queries.series import Block
from hermes_otel.web.api.request import JsonObject

_MOST_CHANGES = 4  # with more, the models are in use side by side
_SETTLED_IN = 10  # stretches after which a model that joins such a mix is news
_MOST_MARKS = 12
_SAME_CHANGE_S = 86_400


class _Stretch(NamedTuple):
    first_ts: float
    last_ts: float
    name: str


class Marks:
    """Models are followed for each job and platform, since a job may well have its own."""

    def __init__(self) -> None:
        self._stretches: defaultdict[tuple[str, ...], list[_Stretch]] = defaultdict(list)

    def add(self, turns: Block) -> None:
        """Give it the turns of one interval at a time."""
        series, times = turns.series, turns.column("ts")
        if series.version:
            stretch = _Stretch(times[0], times[-1], f"Hermes {series.version}")
            self._stretches["version", series.instance].append(stretch)
        if series.name and not series.task:
            route = ("model", series.instance, series.profile, series.job, series.platform)
            self._stretches[route].append(_Stretch(times[0], times[-1], series.name))

    def public(self) -> list[JsonObject]:
        changes = sorted(
            (change.first_ts, change.name, route[0])
            for route, stretches in self._stretches.items()
            for change in _changes(sorted(stretches))
        )
        marks: list[JsonObject] = []
        latest: dict[str, tuple[float, str]] = {}
        for ts, name, kind in changes:  # each job and platform comes to the same change in turn
            marked_ts, marked = latest.get(kind, (ts, ""))
            if name != marked or ts - marked_ts > _SAME_CHANGE_S:
                marks.append({"ts": ts, "kind": kind, "label": name})
            latest[kind] = ts, name
        return marks[-_MOST_MARKS:]


def _changes(stretches: list[_Stretch]) -> list[_Stretch]:
    seen = {stretches[0].name}
    changes: list[_Stretch] = []
    newcomers: list[_Stretch] = []
    for index, stretch in enumerate(stretches[1:], 1):
        if stretch.name != stretches[index - 1].name:
            changes.append(stretch)
        if stretch.name not in seen and index >= _SETTLED_IN:
            newcomers.append(stretch)
        seen.add(stretch.name)
    return changes if len(changes) <= _MOST_CHANGES else newcomers
