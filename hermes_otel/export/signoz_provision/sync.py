"""Bring a server's dashboards and alert rules up to date, without ever making a second copy."""

from collections.abc import Iterator, Sequence
from typing import Any, Literal
from urllib.parse import quote

from msgspec import Struct, field

from hermes_otel.export.signoz_provision import definitions
from hermes_otel.export.signoz_provision.api import Api
from hermes_otel.model.errors import InputError

RULE_LABEL = "hermes_otel_rule"  # marks a rule as ours, even after it was renamed

_DASHBOARDS = "/api/v2/dashboards"
_RULES = "/api/v2/rules"
_PAGE = 200


class Change(Struct):
    action: Literal["created", "updated", "locked"]
    kind: Literal["dashboard", "alert rule"]
    title: str
    by_policy: bool = False  # a rule that names no channel


class _Channel(Struct):
    name: str


class _Dashboard(Struct):
    id: str
    name: str = ""
    locked: bool = False


class _DashboardPage(Struct):
    dashboards: list[_Dashboard]
    total: int


class _Threshold(Struct):
    channels: list[str] | None = None


class _Thresholds(Struct):
    spec: list[_Threshold] = []


class _Condition(Struct):
    thresholds: _Thresholds | None = None


class _Rule(Struct, rename="camel"):
    id: str
    alert: str
    disabled: bool = False
    labels: dict[str, str] | None = None
    condition: _Condition = field(default_factory=_Condition)
    notification_settings: dict[str, Any] | None = None

    @property
    def channels(self) -> list[str]:
        thresholds = self.condition.thresholds.spec if self.condition.thresholds else []
        return sorted({name for threshold in thresholds for name in threshold.channels or ()})


def provision(api: Api, channels: Sequence[str]) -> Iterator[Change]:
    """Everything is read before anything is written, so a wrong channel changes nothing."""
    if channels:
        _check_channels(api, channels)
    dashboards = _dashboards_by_name(api)
    rules = api.get(_RULES, list[_Rule]) or []
    for dashboard in definitions.load("dashboards"):
        yield _put_dashboard(api, dashboard, dashboards.get(dashboard["name"]))
    ours = {rule.labels.get(RULE_LABEL): rule for rule in rules if rule.labels}
    named = {rule.alert: rule for rule in rules}
    for rule in definitions.load("alerts"):
        # By name first: a user's copy of a rule carries its label too.
        existing = named.get(rule["alert"]) or ours.get(rule["labels"][RULE_LABEL])
        yield _put_rule(api, rule, existing, channels)


def _check_channels(api: Api, wanted: Sequence[str]) -> None:
    known = [channel.name for channel in api.get("/api/v1/channels", list[_Channel]) or []]
    for name in wanted:
        if name not in known:
            others = f", or use one of {', '.join(map(repr, known))}" if known else ""
            raise InputError(f"SigNoz has no channel {name!r}. Create it there first{others}.")


def _dashboards_by_name(api: Api) -> dict[str, _Dashboard]:
    found: list[_Dashboard] = []
    while True:
        query = f"sort=created_at&order=asc&limit={_PAGE}&offset={len(found)}"
        page = api.get(f"{_DASHBOARDS}?{query}", _DashboardPage)
        found += page.dashboards if page else []
        if not page or not page.dashboards or len(found) >= page.total:
            return {dashboard.name: dashboard for dashboard in found}


def _put_dashboard(api: Api, dashboard: dict[str, Any], existing: _Dashboard | None) -> Change:
    title = dashboard["spec"]["display"]["name"]
    if existing and existing.locked:
        return Change("locked", "dashboard", title)
    return Change(_write(api, _DASHBOARDS, dashboard, existing), "dashboard", title)


def _put_rule(
    api: Api, rule: dict[str, Any], existing: _Rule | None, channels: Sequence[str]
) -> Change:
    if existing:
        # Whether it runs, what it is called and whom it tells are the operator's to decide.
        rule["disabled"], rule["alert"] = existing.disabled, existing.alert
        rule["labels"] = (existing.labels or {}) | rule["labels"]
        rule["notificationSettings"] = existing.notification_settings or {"usePolicy": True}
    settings = rule["notificationSettings"]
    if channels:
        settings["usePolicy"] = False
    for threshold in rule["condition"]["thresholds"]["spec"]:
        threshold["channels"] = list(channels or (existing.channels if existing else ()))
    action = _write(api, _RULES, rule, existing)
    return Change(action, "alert rule", rule["alert"], by_policy=bool(settings.get("usePolicy")))


def _write(
    api: Api, path: str, document: object, existing: _Dashboard | _Rule | None
) -> Literal["created", "updated"]:
    if existing is None:
        api.send("POST", path, document)
        return "created"
    api.send("PUT", f"{path}/{quote(existing.id, safe='')}", document)
    return "updated"
