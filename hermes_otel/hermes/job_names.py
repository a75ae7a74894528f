"""Hermes names an unnamed job after the start of its prompt. Such a job goes by its id instead."""

from collections.abc import Callable, Sequence

from hermes_otel.hermes.lines.cron import CronStart, JobEvent
from hermes_otel.model.status import Job

_NAME_CHARS = 50
_REMEMBERED = 256
UNNAMED = "unnamed job"


def is_from_prompt(name: str, prompt: str) -> bool:
    """Also true of a name that was cut to length, since the prompt may have been edited."""
    return name == prompt[:_NAME_CHARS].strip() or _NAME_CHARS - 1 <= len(name) <= _NAME_CHARS


class JobNames:
    def __init__(self, jobs: Callable[[], Sequence[Job] | None]) -> None:
        self._jobs = jobs
        self._ids: dict[str, str] = {}  # by prompt, of the jobs that jobs.json no longer has

    def hide_prompt(self, line: CronStart | JobEvent) -> None:
        if isinstance(line, CronStart):
            line.name = self._shown(line.name, line.id)
        else:
            line.job = self._shown(line.job, line.id)

    def _shown(self, name: str, job_id: str) -> str:
        for job in self._jobs() or ():
            if name in (job.name, job.logged_name) and job_id in ("", job.id):
                return job.name
        if not _reads_like_a_prompt(name):
            return name
        if job_id:
            if len(self._ids) >= _REMEMBERED:
                del self._ids[next(iter(self._ids))]
            self._ids[name] = job_id
        return self._ids.get(name, UNNAMED)


def _reads_like_a_prompt(name: str) -> bool:
    """All that is left to go by once a job is deleted, as a reminder is after its one run."""
    unspaced = sum(character >= "\u0e00" for character in name)  # Thai, Chinese, Japanese
    return len(name.split()) >= 5 or unspaced >= 10 or is_from_prompt(name, "")
