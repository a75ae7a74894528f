"""One use of Apprise, as a program: a JSON request on standard input, the answer on output."""

import json
import logging
import re
import sys
from typing import Any
from urllib.parse import quote

import apprise
import requests

_STATUS = re.compile(r"\berror=([1-5]\d\d)\b")
# Services that keep an incident open until they are told that it has ended.
_PAGERS = ("pagerduty", "opsgenie", "jira")


def call(url: str, notice: dict[str, str] | None) -> dict[str, object]:
    """Without a notice, only check the URL. The answer is an `apprise_service.Answer`."""
    asset = apprise.AppriseAsset(
        app_id="hermes-otel",
        app_desc="Hermes alerts",
        async_mode=False,
        interpret_emojis=False,
        http_redirects=False,  # a POST would become a GET, and seem to succeed
        image_url_mask="",
        image_url_logo="",
    )
    service: Any = apprise.Apprise.instantiate(url, asset=asset)
    if service is None:
        return {"ok": False}
    is_pager = service.secure_protocol in _PAGERS
    if notice is None:
        sizes = {"room": service.body_maxlen, "has_title": service.title_maxlen > 0}
        return {"ok": True, "is_pager": is_pager, **sizes}
    if service.secure_protocol == "pagerduty":
        service.action, service.dedup = "map", service.dedup or notice["key"]
    elif is_pager:
        service.alias = service.alias or notice["key"]
        if notice["type"] == "success":
            return {"ok": _close_by_alias(service, notice["body"])}
    with apprise.Apprise(service, asset=asset).notify(
        title=notice["title"],
        body=notice["body"],
        notify_type=notice["type"],
        body_format=apprise.NotifyFormat.TEXT,  # makes it escape for HTML and Markdown
        log_level=logging.WARNING,
    ) as result:
        status = _STATUS.search(" ".join(entry.message for entry in result.logs()))
        return {"ok": bool(result), "status": int(status[1]) if status else None}


def _close_by_alias(service: Any, note: str) -> bool:
    """For Opsgenie and Jira. Apprise closes only what it remembers having opened."""
    plugin = sys.modules[type(service).__module__]
    alerts = getattr(plugin, f"{service.secure_protocol.upper()}_API_LOOKUP")[service.region_name]
    url = f"{alerts}/{quote(service.alias, safe='')}/close"
    body = {"source": service.app_desc, "note": note}
    accepted, _ = service._fetch(requests.post, url, body, {"identifierType": "alias"})
    return bool(accepted)


if __name__ == "__main__":
    json.dump(call(**json.load(sys.stdin.buffer)), sys.stdout)
