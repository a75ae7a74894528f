"""`delivery_obligations` (0.19 and later): a row for each final chat reply, kept for a week."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from msgspec import structs

from hermes_otel.hermes.layout import owner_of, root_of
from hermes_otel.hermes.tables.table import Fields, Table
from hermes_otel.hermes.values import integer, moment, text
from hermes_otel.model.facts import Delivery, DeliveryState, Fact

NAME = "delivery_obligations"
_STATES: dict[str, DeliveryState] = {
    "pending": "sending",
    "attempting": "sending",
    "delivered": "delivered",
    "failed": "failed",
    "abandoned": "abandoned",
}


def tables(home: Path) -> Iterator[Table]:
    """A gateway keeps the replies of all the profiles that it serves in its own home."""
    for host in dict.fromkeys((home, root_of(home))):
        yield Table(
            key="deliveries" if host == home else "deliveries:shared",
            source="database",
            path=host / "state.db",
            name=NAME,
            essential=("obligation_id", "platform", "chat_id", "state", "created_at", "updated_at"),
            optional=("session_key", "attempts", "last_error", "adapter_profile"),
            words={"state": tuple(_STATES)},
            times=("created_at", "updated_at"),
            events=partial(_events, home, host),
        )


def _events(home: Path, host: Path, row: Fields) -> tuple[list[Fact], bool]:
    created = moment(row["created_at"])
    if created is None or owner_of(host, _profile(row)) != home:
        return [], False
    begun = Delivery(
        ts=created,
        id=text(row["obligation_id"]),
        session_key=text(row["session_key"]),
        platform=text(row["platform"]),
        chat_id=str(row["chat_id"]),
        state="sending",
        created_ts=created,
    )
    state = _STATES.get(row["state"], "unknown")
    if state == "sending" or (updated := moment(row["updated_at"])) is None:
        return [begun], True
    latest = structs.replace(
        begun,
        ts=max(created, updated),
        state=state,
        retries=integer(row["attempts"]) or 0,
        error=text(row["last_error"]),
    )
    return [begun, latest], state in ("failed", "unknown")


def _profile(row: Fields) -> str:
    """The profile that ran the turn, which need not be the one whose bot sends the reply."""
    agent, _, rest = text(row["session_key"]).partition(":")
    named = rest.partition(":")[0] if agent == "agent" else text(row["adapter_profile"])
    return "" if named == "main" else named
