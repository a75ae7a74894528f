"""Who is told what: the notifiers in the settings, checked before anything starts."""

import difflib
import re
from collections import Counter
from urllib.parse import unquote

from msgspec import Struct

from hermes_otel.detect.kind import kind_names
from hermes_otel.model.errors import InputError
from hermes_otel.model.finding import Finding, Severity, rank
from hermes_otel.model.span import Capture
from hermes_otel.notify.alertmanager import Alertmanager
from hermes_otel.notify.apprise_service import AppriseService
from hermes_otel.notify.channel import Channel
from hermes_otel.notify.formatter import LINK_FIELDS
from hermes_otel.notify.receiver import HttpReceiver
from hermes_otel.notify.schedule import Schedule, parse_schedule
from hermes_otel.notify.settings import NotifySettings, TargetSettings
from hermes_otel.notify.webhook import Webhook

_SCHEME = re.compile(r"([a-z][a-z0-9+]{0,19})://", re.IGNORECASE)
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_PASSWORD = re.compile(r"://[^/:@]*:([^/]+)@|[?&][^=&]*(?:pass|token|key|secret|sig)[^=&]*=([^&]+)")
_TOKEN = re.compile(r"(?=[\w-]*[\dA-Z])[\w-]{16,}")


class Target(Struct, kw_only=True, frozen=True):
    name: str  # holds no credential; its state goes by it, and so outlasts a change of token
    capture: Capture
    secrets: tuple[str, ...]
    channel: Channel
    min_severity: Severity
    kinds: tuple[str, ...]
    instances: tuple[str, ...] = ()
    profiles: tuple[str, ...] = ()
    digest: Schedule | None = None

    def wants(self, finding: Finding) -> bool:
        grave = rank(finding.severity) >= rank(self.min_severity)
        is_kind = not self.kinds or finding.kind in self.kinds
        return grave and is_kind and self.covers(finding.instance, finding.profile)

    def covers(self, instance: str, profile: str) -> bool:
        is_instance = not self.instances or instance in self.instances
        return is_instance and (not self.profiles or profile in self.profiles)

    def __repr__(self) -> str:
        return f"Target({self.name!r})"


def resolve(settings: NotifySettings, capture: Capture) -> list[Target]:
    _check_addresses(settings)
    usual = parse_schedule(settings.digest, "notify.digest")
    plain = [TargetSettings(url=url) for url in dict.fromkeys(settings.urls)]
    targets = []
    seen: Counter[str] = Counter()
    for number, entry in enumerate((*plain, *settings.targets), start=1):
        name, channel = _channel(entry, f"notifier {number}")
        name = entry.name or name
        seen[name] += 1
        targets.append(
            Target(
                name=name if seen[name] == 1 else f"{name} ({seen[name]})",
                capture=entry.capture or capture,
                secrets=(*_url_secrets(entry.url), *_header_secrets(entry)),
                channel=channel,
                min_severity=entry.min_severity or settings.min_severity,
                kinds=tuple(map(checked_kind, entry.kinds)),
                instances=entry.instances,
                profiles=entry.profiles,
                digest=_digest(entry, channel, usual, f"notifier {number}"),
            )
        )
    return targets


def _digest(
    entry: TargetSettings, channel: Channel, usual: Schedule | None, label: str
) -> Schedule | None:
    """A digest must wake nobody. Alertmanager can route one elsewhere, so it may ask for it."""
    is_pager = isinstance(channel, AppriseService) and channel.is_pager
    if entry.digest is None:
        return None if is_pager or channel.tracks_alerts else usual
    own = parse_schedule(entry.digest, f"the digest of {label}")
    if own and is_pager:
        raise InputError(
            f"{label} would open an incident for each digest. Remove its 'digest', and send that "
            "to a chat or by mail."
        )
    return own


def checked_kind(kind: str) -> str:
    if kind not in kind_names():
        (nearest,) = difflib.get_close_matches(kind, kind_names(), n=1, cutoff=0)
        raise InputError(f"{kind!r} is not a kind of finding. Did you mean '{nearest}'?")
    return kind


def _url_secrets(url: str) -> tuple[str, ...]:
    """The parts of a URL for the gate to mask. Plain words are left, or it would mask prose."""
    found = [part for pair in _PASSWORD.findall(url) for part in pair if part]
    found += _TOKEN.findall(url)
    return tuple(dict.fromkeys(form for part in found for form in (part, unquote(part))))


def _header_secrets(entry: TargetSettings) -> list[str]:
    return [
        value.split()[-1]  # without "Bearer"
        for name, value in entry.headers.items()
        if value.strip() and re.search("auth|token|key|secret|cookie", name, re.IGNORECASE)
    ]


def _channel(entry: TargetSettings, label: str) -> tuple[str, Channel]:
    url = entry.url.strip()
    match = _SCHEME.match(url)
    if match is None or not url.isprintable():
        raise InputError(
            f"{label} is not a URL. Give http(s)://..., alertmanager+http(s)://... "
            "or an Apprise URL such as ntfy://TOPIC."
        )
    scheme = match[1].lower()
    for name, value in entry.headers.items():
        if not (_HEADER_NAME.fullmatch(name) and value.isascii() and value.isprintable()):
            raise InputError(f"{label} has a header that HTTP does not allow. Use plain ASCII.")
    if scheme in ("http", "https"):
        receiver = _receiver(url, label, entry.headers)
        return f"webhook {receiver.host}", Webhook(receiver)
    if scheme.startswith("alertmanager"):
        base = re.sub(r"/api/v[12]/alerts/?(?=$|\?)", "", url[len("alertmanager+") :])
        receiver = _receiver(base, label, entry.headers, prefix="alertmanager+")
        return f"alertmanager {receiver.host}", Alertmanager(receiver)
    if entry.headers:
        raise InputError(f"{label} goes through Apprise, which takes no 'headers'. Remove them.")
    try:
        return scheme, AppriseService(url)  # for many services, even the host is a token
    except ValueError:
        raise InputError(
            f"{label} ({scheme}://...) is not a URL that Apprise can use. "
            "'apprise --details' lists the form for each service."
        ) from None


def _receiver(
    url: str, label: str, headers: dict[str, str] | None = None, prefix: str = ""
) -> HttpReceiver:
    try:
        return HttpReceiver(url, headers)
    except ValueError:
        raise InputError(
            f"{label} is not a valid URL. Write it like {prefix}https://HOST:PORT/PATH, "
            "and percent-encode any password."
        ) from None


def _check_addresses(settings: NotifySettings) -> None:
    for name in ("heartbeat_url", "public_url", "link_template"):
        if (url := getattr(settings, name)) is not None:
            _receiver(url, f"notify.{name}")
    if template := settings.link_template:
        rest = re.sub(rf"\{{({'|'.join(LINK_FIELDS)})\}}", "", template)
        if rest == template or "{" in rest or "}" in rest:
            raise InputError(
                "notify.link_template needs {trace_id}, {span_id} or {session_id}, and no other "
                "braces. Write those as %7B and %7D."
            )
