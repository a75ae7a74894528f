"""What the operator is told in the log: the plan at the start, and then only what changes."""

import logging

from hermes_otel.model.health import Health
from hermes_otel.sidecar.plan import RunPlan

_log = logging.getLogger(__name__)

_DATABASE = {"direct": "", "copy": ", with --database copy", "off": ", without state.db"}


def introduce(plan: RunPlan) -> None:
    """Each backend adds a line of its own."""
    if plan.sample:
        return
    settings = plan.settings
    _log.info(
        "%s %s as '%s'%s. The store is in %s, %s conversation text.",
        "Reading" if plan.once else "Following",
        " and ".join(map(str, settings.home_paths)),
        settings.instance,
        _DATABASE[settings.database],
        settings.state_path,
        "with redacted" if plan.capture == "content" else "without",
    )
    if not plan.destinations:
        _log.info("No backend is set, so nothing is exported. --otlp-endpoint adds one.")
    if plan.targets:
        _log.info("Alerts go to %s.", " and ".join(target.name for target in plan.targets))
    elif not plan.once:
        _log.info("No notifier is set, so nobody is alerted. --notify adds one.")


class SourceReport:
    """Says when a home goes away, and when all can be read again. A source says its own faults."""

    def __init__(self, health: Health) -> None:
        self._health = health
        self._troubled: set[str] | None = None

    def update(self) -> None:
        troubled = {name: one for name, one in self._health.sources.items() if one.problem}
        if self._troubled is not None:  # the start has already said what is missing
            for name, source in troubled.items():
                if source.source == "home" and name not in self._troubled:
                    _log.warning("%s", source.problem)
            if self._troubled and not troubled:
                _log.info("Hermes' files can be read now.")
        self._troubled = set(troubled)
