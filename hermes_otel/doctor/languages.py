"""How many of the agent's replies are in a language that the prose rules cannot read."""

from hermes_otel.detect.text.identify import code_of
from hermes_otel.detect.text.language import CODES
from hermes_otel.doctor.check import SetupCheck
from hermes_otel.hermes.messages import read_prompt, visible_reply
from hermes_otel.hermes.rows import to_row
from hermes_otel.hermes.state_db import HermesDb
from hermes_otel.sources.database import DatabaseError

_NEWEST_ROWS = 1000
_TOLERATED_SHARE = 0.1


def check_languages(db: HermesDb) -> list[SetupCheck]:
    """Nothing for a home with no replies yet."""
    prompts: dict[str, str] = {}
    replies = unread = 0
    try:
        for row in filter(None, (to_row(one, 0.0) for one in db.newest_records(_NEWEST_ROWS))):
            if row.role == "user":
                prompts[row.session_id] = read_prompt(row.text).text[:1000]
            elif row.role == "assistant" and not (row.calls or row.by_hermes):
                reply = visible_reply(row.text)
                replies += bool(reply)
                unread += (
                    bool(reply) and code_of(reply, prompts.get(row.session_id, "")) not in CODES
                )
    except DatabaseError as error:
        return [SetupCheck("languages", "warn", f"cannot tell: {error}", "Run doctor again.")]
    if not replies:
        return []
    found = f"{unread / replies:.0%} of the last {replies} replies are in one that is not read"
    if unread <= replies * _TOLERATED_SHARE:
        return [SetupCheck("languages", "ok", found)]
    remedy = (
        "False claims and broken promises go unseen in those replies. The languages read are "
        f"{', '.join(CODES)}; docs/claims.md says how to add one."
    )
    return [SetupCheck("languages", "warn", found, remedy)]
