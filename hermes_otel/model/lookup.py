"""What the join may look up about a conversation, beyond the events that it is handed."""

from typing import Protocol

from hermes_otel.model.events import Row, SessionInfo


class CannotTellError(Exception):
    """A look-up failed. That is not "nothing found", so the rule that asked raises nothing."""


class SessionLookup(Protocol):
    @property
    def rows_expected(self) -> bool:
        """Whether a turn in the log is likely to get rows, so that it is worth waiting for them."""

    @property
    def saves_promptly(self) -> bool:
        """Whether rows are saved as things happen, rather than when their turn ends."""

    @property
    def records_deliveries(self) -> bool:
        """Whether this Hermes records how its replies were sent. It keeps only the recent ones."""

    @property
    def records_job_runs(self) -> bool:
        """Whether this Hermes records each run of a cron job. It keeps only the recent ones."""

    def hermes_version(self, ts: float) -> str:
        """The release that was running at `ts`, or "" where the files do not say."""

    def lease_expiry(self, session_id: str) -> float | None:
        """When the lease on the session's running turn runs out, if one is held now."""

    def session(self, session_id: str) -> SessionInfo | None: ...

    def claim_transcript(
        self, session_id: str, fingerprint: str, position: int, *, failed: bool
    ) -> list[Row]:
        """The rows of a logged turn that the database lacks, if a transcript has them."""

    def turn_saved_between(self, session_id: str, earliest: float, latest: float) -> list[Row]:
        """The rows of the turn whose first reply bears a stamp in that time, from its prompt on."""

    def related_rows(self, session_id: str, before_id: int | None, until: float) -> list[Row]:
        """The conversation's last few hundred rows, and those of subagents begun by `until`.

        Long texts lack their middle. Raises CannotTellError if the database cannot be read.
        """
