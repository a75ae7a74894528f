"""The demo's run: the sample, the page, and nothing that sends."""

from pathlib import Path

from hermes_otel.demo.scene import LARGE_MODEL, SMALL_MODEL
from hermes_otel.detect.settings import DetectSettings
from hermes_otel.model.prices import Price
from hermes_otel.model.span import Capture
from hermes_otel.settings.schema import Settings
from hermes_otel.sidecar.plan import RunPlan
from hermes_otel.store.settings import StoreSettings
from hermes_otel.web.settings import WebSettings

# As made up as the models' names.
_PRICES = {
    LARGE_MODEL: Price(input=3, output=15, cached_input=0.3),
    SMALL_MODEL: Price(input=0.8, output=4, cached_input=0.08),
}


def sample_plan(
    home: Path, state_dir: Path, web: WebSettings, *, capture: Capture, instance: str, once: bool
) -> RunPlan:
    """Built from the defaults, so that no setting of the user's can make it send anything."""
    settings = Settings(
        homes=(str(home),),
        state_dir=str(state_dir),
        instance=instance,
        capture=capture,
        tz="UTC",
        prices=_PRICES,
        # The replay is far busier than its history, which would count as a failure.
        detect=DetectSettings(severity={"token_burn": "off"}),
        store=StoreSettings(keep_days=1, max_mb=128),
        web=web,
    )
    return RunPlan(settings=settings, once=once, sample=True)
