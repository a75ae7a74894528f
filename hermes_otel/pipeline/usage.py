"""Say whose a row of Hermes' usage totals is."""

from msgspec import structs

from hermes_otel.model.facts import ModelUsage
from hermes_otel.model.lookup import SessionLookup
from hermes_otel.model.usage import UsageTotal


def placed(usage: ModelUsage, instance: str, profile: str, lookup: SessionLookup) -> UsageTotal:
    chain = [usage.session_id]
    while (info := lookup.session(chain[-1])) and info.relation == "continuation":
        if info.parent_id is None or info.parent_id in chain:
            break
        chain.append(info.parent_id)
    root_id = chain[-1] if len(chain) > 1 else None
    return UsageTotal(**structs.asdict(usage), instance=instance, profile=profile, root_id=root_id)
