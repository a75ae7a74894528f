"""What the routes need of the running sidecar."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from msgspec import Struct

from hermes_otel.model.health import Health
from hermes_otel.model.pseudonyms import Pseudonyms
from hermes_otel.model.span import Capture
from hermes_otel.web.access import Access


class WebContext(Struct, kw_only=True, frozen=True):
    state_dir: Path
    instance: str
    capture: Capture
    capture_set_for_web: bool  # by `[web] capture`, which the general setting cannot override
    health: Health
    metrics_text: Callable[[], bytes]
    pseudonyms: Pseudonyms
    access: Access
    home_arguments: Mapping[str, Sequence[str]]  # by instance, for a command that reads its homes
