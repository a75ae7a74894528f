"""A lasting rule about findings that nobody wants to hear of."""

from msgspec import Struct

from hermes_otel.model.finding import Finding


class IgnoreRule(Struct, kw_only=True, frozen=True, omit_defaults=True):
    """A finding must match every field that is set."""

    id: int
    kind: str | None = None
    chat: str | None = None  # a pseudonym
    job: str | None = None  # a cron job's id or name
    subject: str | None = None
    profile: str | None = None
    instance: str | None = None
    reason: str | None = None

    def matches(self, finding: Finding) -> bool:
        return (
            self.kind in (None, finding.kind)
            and self.chat in (None, finding.chat)
            and self.profile in (None, finding.profile)
            and self.instance in (None, finding.instance)
            and is_one_of(self.job, finding.job_id, finding.job_name)
            and is_one_of(self.subject, finding.subject)
        )


def is_one_of(wanted: str | None, *names: str | None) -> bool:
    """True also if nothing in particular is wanted. People type names in any case."""
    return wanted is None or wanted.casefold() in (name.casefold() for name in names if name)
