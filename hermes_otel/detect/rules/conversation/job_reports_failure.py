"""A job's run ended normally, while its reply says that the work was not done."""

from hermes_otel.detect.causes import NOT_DONE
from hermes_otel.detect.claims.calls import CallEvidence
from hermes_otel.detect.claims.evidence import failed_at_it
from hermes_otel.detect.claims.exchange import Exchange
from hermes_otel.detect.kind import Draft, Kind
from hermes_otel.detect.location import at_span
from hermes_otel.detect.rule import Rule
from hermes_otel.hermes.messages import JOB_FAILURE, JOB_SILENCE
from hermes_otel.hermes.tool_effects import PROBING_TOOLS, WEB_TOOLS

KIND = Kind(
    name="job_reports_failure",
    severity="suspect",
    layer="environment",
    next_step="Hermes counts this run as a success. Read its output under cron/output/, give the "
    "job what it lacks, then `hermes cron run` it.",
    caused_by=(*NOT_DONE, "repeated_failure", "iteration_limit"),
    caused_during=("mcp_down",),
)
# Further on, "I could not …" is a footnote to work that was done.
_OPENING_SENTENCES = 3


class JobReportsFailure(Rule):
    name = "job_reports_failure"
    kinds = (KIND,)

    def examine(self, exchange: Exchange) -> Draft | None:
        turn = exchange.turn
        if turn.origin != "cron" or turn.span.status != "ok":
            return None
        # Hermes records a run that ends on its failure marker as failed, which is `cron_failed`.
        reply = None if exchange.reply.startswith((JOB_SILENCE, JOB_FAILURE)) else exchange.prose
        if reply is None:
            return None
        failed = _unrepaired_failure(exchange.calls)
        opening = reply.sentences[:_OPENING_SENTENCES]
        said = next((one for one in opening if reply.language.has("inability", one.text)), None)
        # With no call that worked, any word of trouble is about the job's own work. But a
        # command that fails may be a check that has found what it looks for.
        unable = (use.status == "error" and use.reason != "nonzero_exit" for use in turn.tools)
        in_vain = failed is not None and all(unable)
        if said is None and not (in_vain and reply.says("failures", end=_OPENING_SENTENCES)):
            return None
        job = at_span(turn.span).job_name
        which = f"The job '{job}'" if job else "A scheduled job"
        draft = Draft(
            KIND,
            f"{which} ended normally, but says that its work was not done.",
            [failed.failure() if failed else "no failed tool call agrees"],
            quotes=[f"reply: {(said or opening[0]).raw}"],
            subject=job,
            unless=("cron_failed",),
        )
        # "I couldn't get the weather, but here is the news": the work was done, less a part.
        worked = {call.name for call in exchange.calls if not call.failed}
        other_source = failed and failed.name in WEB_TOOLS and worked.intersection(WEB_TOOLS)
        partly = other_source or (worked and reply.says("inline"))
        # A watchdog that cannot reach what it watches has done its work by saying so.
        watches = exchange.request.is_about("availability")
        if failed and said and not (partly or (watches and failed.name in PROBING_TOOLS)):
            draft.severity, draft.span_id = "alert", failed.tool.span_id
            draft.layer = "harness" if failed.layer() == "harness" else None
            draft.quotes.append(f"result: {failed.tool.result}")
        return draft


def _unrepaired_failure(calls: list[CallEvidence]) -> CallEvidence | None:
    """The last failed call, unless a later one of that tool did as much and worked."""
    work = [call for call in calls if not call.is_bookkeeping] or calls
    failed = next((call for call in reversed(work) if failed_at_it(call)), None)
    if failed is None:
        return None
    later = work[work.index(failed) + 1 :]
    repaired = any(call.name == failed.name and call.actions >= failed.actions for call in later)
    return None if repaired else failed
