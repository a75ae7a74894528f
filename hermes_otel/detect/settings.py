"""The `[detect]` settings."""

import difflib
from typing import Annotated, Literal

from msgspec import Meta, Struct

from hermes_otel.detect.kind import kind_names
from hermes_otel.model.durations import parse_duration
from hermes_otel.model.errors import InputError

_Factor = Annotated[float, Meta(ge=1)]
_Tokens = Annotated[int, Meta(gt=0)]


class DetectSettings(Struct, kw_only=True, frozen=True):
    workspaces: tuple[str, ...] = ()  # AGENT_PATH=LOCAL_DIR
    severity: dict[str, Literal["off", "notice", "suspect", "alert"]] = {}  # by kind
    stall_after: str = "10m"
    stall_factor: _Factor = 3
    reply_within: str = "10m"
    gateway_grace: str = "3m"
    platform_grace: str = "5m"
    mcp_grace: str = "2m"
    cron_grace: str = "5m"
    expect_message: dict[str, str] = {}  # by platform: the longest normal silence
    token_burn_floor: _Tokens = 2_000_000
    token_burn_factor: _Factor = 5
    token_budget: _Tokens | None = None  # for a UTC day

    def __post_init__(self) -> None:
        for kind in (kind for kind in self.severity if kind not in kind_names()):
            nearest = difflib.get_close_matches(kind, kind_names(), n=1, cutoff=0)[0]
            raise ValueError(
                f"severity: '{kind}' is not a kind of finding; the nearest is {nearest}"
            )
        Limits(self)


class Limits:
    """The settings' durations, in seconds."""

    def __init__(self, settings: DetectSettings) -> None:
        self.stall_after = _seconds("stall_after", settings.stall_after)
        self.reply_within = _seconds("reply_within", settings.reply_within)
        self.gateway_grace = _seconds("gateway_grace", settings.gateway_grace)
        self.platform_grace = _seconds("platform_grace", settings.platform_grace)
        self.mcp_grace = _seconds("mcp_grace", settings.mcp_grace)
        self.cron_grace = _seconds("cron_grace", settings.cron_grace)
        self.expect_message = {
            platform.lower(): _seconds(f"expect_message.{platform}", text)
            for platform, text in settings.expect_message.items()
        }


def _seconds(name: str, text: str) -> float:
    try:
        return parse_duration(text)
    except InputError as error:
        raise ValueError(f"{name}: {error}") from None
