import os

import pytest

from hermes_otel.export import delivery, service
from hermes_otel.net import retry
from tests.export.rig import Rig
from tests.support.receiver import Receiver


@pytest.fixture(autouse=True)
def clean_environment(monkeypatch):
    for name in list(os.environ):
        if name.startswith(("OTEL_", "LANGFUSE_", "SIGNOZ_")) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr(delivery, "FIRST_PAUSE_S", 0.005)
    monkeypatch.setattr(retry, "LONGEST_PAUSE_S", 0.05)


@pytest.fixture
def impatient(monkeypatch):
    """For a test in which a drain is meant to give up."""
    monkeypatch.setattr(service, "PATIENCE_S", 0.2)


@pytest.fixture
def setenv(monkeypatch):
    def set_all(**variables):
        for name, value in variables.items():
            monkeypatch.setenv(name, str(value))

    return set_all


@pytest.fixture
def rig(tmp_path):
    rig = Rig(tmp_path / "state")
    yield rig
    rig.store.close()


@pytest.fixture
def receiver():
    with Receiver() as receiver:
        yield receiver
