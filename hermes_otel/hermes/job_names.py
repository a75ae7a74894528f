"""Hermes names an unnamed job after the start of its prompt. Such a job goes by its id instead."""

import re
from collections.abc import Callable, Sequence

from hermes_otel.hermes.lines.cron import CronStart, JobEvent
from hermes_otel.model.status import Job

_NAME_CHARS = 50
_REMEMBERED = 256
_ONE_WORD = re.compile(r"(?:(?=[\x00-\u0dff])[\w.-])*")  # later scripts leave no spaces
UNNAMED = "unnamed job"


def is_from_prompt(name: str, prompt: str) -> bool:
    """Also true of a name that was cut to length, since the prompt may have been edited."""
    return name == prompt[:_NAME_CHARS].strip() or _NAME_CHARS - 1 <= len(name) <= _NAME_CHARS


class JobNames:
    def __init__(self, jobs: Callable[[], Sequence[Job] | None]) -> None:
        self._jobs = jobs
        self._shown_as: dict[str, str] = {}  # by logged name, for when jobs.json has lost the job

    def hide_prompt(self, line: CronStart | JobEvent) -> None:
        if isinstance(line, CronStart):
            line.name = self._shown(line.name, line.id)
        else:
            line.job = self._shown(line.job, line.id)

    def _shown(self, name: str, job_id: str) -> str:
        jobs = self._jobs()
        for job in jobs or ():
            if name in (job.name, job.logged_name) and job_id in ("", job.id):
                return self._remember(name, job.name)
        if self._shown_as.get(name) == name or not _may_be_prompt(name, deleted=jobs is not None):
            return name
        return self._remember(name, job_id) if job_id else self._shown_as.get(name, UNNAMED)

    def _remember(self, name: str, shown: str) -> str:
        self._shown_as[name] = shown
        if len(self._shown_as) > _REMEMBERED:
            del self._shown_as[next(iter(self._shown_as))]
        return shown


def _may_be_prompt(name: str, *, deleted: bool) -> bool:
    """Most deleted jobs are reminders, after their one run. With no list, most jobs have names."""
    if is_from_prompt(name, ""):
        return True
    if deleted:
        return not _ONE_WORD.fullmatch(name)
    unspaced = sum(character >= "\u0e00" for character in name)  # Thai, Chinese, Japanese
    return len(name.split()) >= 5 or unspaced >= 10
