"""What several rules need to know of a home's past."""

from hermes_otel.detect.saving import SavedState


class HomeHistory(SavedState):
    first_ts: float = 0.0  # of the first log line
    quiet_from: float = 0.0  # the log's last long silence
    quiet_until: float = 0.0
    last_ts: float = 0.0
    woke_ts: float = 0.0
    started_ts: float = 0.0  # the gateway's last start
    gateway_since: float = 0.0  # the same, or else the first sign of it
    stopped_on_purpose: bool = False
    resumed_ts: float = 0.0  # when the gateway last started after such a stop
    job_names: dict[str, str] = {}  # by id
    changed: list[str] = []  # kinds of line, and tables, whose format has changed

    def job(self, name_or_id: str) -> tuple[str | None, str]:
        """The id and name of a job, which Hermes' lines call by one or the other."""
        if name_or_id in self.job_names:
            return name_or_id, self.job_names[name_or_id]
        known = (job_id for job_id, name in self.job_names.items() if name == name_or_id)
        return next(known, None), name_or_id
