"""Scheduled jobs."""

import re

from hermes_otel.hermes.lines.forms import SECONDS, line
from hermes_otel.model.events import LogEvent

_JOB = r"Job '(?P<job>.*?)'"
_TARGET = re.compile(r"(?:delivery to |platform '|delivery error: )(\w+)")


def platform_in(delivery_error: str) -> str | None:
    found = _TARGET.search(delivery_error)
    return found[1].lower() if found else None


@line(r"Running job '(?P<name>.*)' \(ID: (?P<id>[^\s,)]+)")
class CronStart(LogEvent):
    name: str
    id: str


@line(r"Prompt: ")
class CronPrompt(LogEvent):
    pass


class JobEvent(LogEvent):
    job: str  # the job's name on some lines, its id on others
    id: str = ""
    error: str = ""


@line(_JOB + r" completed successfully")
class CronDone(JobEvent):
    pass


@line(_JOB + r" failed: ?(?P<error>.*)")
class CronFailed(JobEvent):
    pass


@line(_JOB + r" idle for " + SECONDS)
class CronIdle(JobEvent):
    seconds: float = 0.0


@line(_JOB + r": delivered to (?:Bot Chat of profile|(?P<platform>[^:\s]+))")
class CronDelivered(JobEvent):
    """Also logged for the notice of a failure."""

    platform: str = ""  # empty for another profile's own chat


@line(_JOB + r"(?:: agent returned .*skipping delivery| \(no_agent\): empty stdout)")
class CronSilent(JobEvent):
    pass


@line(_JOB + r" \((?:ID: (?P<id>[^)]+)|no_agent)\): wakeAgent=false")
class CronGated(JobEvent):
    pass


@line(
    _JOB
    + r"(?: \(ID: (?P<id>[^)]+)\): (?:blocked by prompt-injection|BLOCKED by pre-dispatch)|: SKIPPED — |: refusing to run — )"
)
class CronBlocked(JobEvent):
    pass


@line(
    _JOB
    + r" missed its scheduled time \((?P<due>.*?), grace=\d+s\)\. (?P<action>Fast-forwarding|Running now)"
)
class CronLate(JobEvent):
    due: str = ""
    action: str = ""

    @property
    def dropped(self) -> bool:
        return self.action == "Fast-forwarding"


@line(_JOB + r" already running")
class CronOverlap(JobEvent):
    pass


@line(
    _JOB
    + r"(?: not dispatched:|: removed without a completed run|: one-shot dispatch limit .*removing stale)"
)
class CronDropped(JobEvent):
    pass


@line(r"Delivery failed for job (?P<job>[^\s:]+): ?(?P<error>.*)")
class CronUndelivered(JobEvent):
    pass


@line(
    r"Error processing job (?P<job>[^\s:]+): ?(?P<error>.*)",
    _JOB
    + r": (?P<error>(?:monitor source failed|script execution raised|fire claim ownership lost; interrupting).*)",
)
class CronCrashed(JobEvent):
    pass


@line(
    r"Cron tick error(?: for profile at .*?)?: ?(?P<error>.*)",
    r"(?P<error>(?:IOError reading|Failed to auto-repair) jobs\.json.*)",
)
class CronTickError(LogEvent):
    error: str


@line(
    _JOB
    + r": (?P<error>(?P<undelivered>no delivery target|failed to load gateway config|unknown platform|platform '[^']*' not configured|delivery to |delivery error|skipping delivery after fire claim|bot-chat delivery (?:to profile \S+ failed|profile \S+ not found)).*)",
    _JOB
    + r": (?P<error>(?P<doubtful>deliver=origin but no origin|media send failed|failed to send media|cannot send media).*)",
    _JOB + r": ?(?P<error>.*)",
)
class CronNote(JobEvent):
    """Any other line about a job, so it is declared last. Most delivery errors are among them."""

    undelivered: bool = False
    doubtful: bool = False

    @property
    def is_final_warning(self) -> bool:
        """A warning or an error after which Hermes does not try another way."""
        tries_again = "falling back" in self.error or "retrying" in self.error
        return self.level != "INFO" and not tries_again
