import logging
import os
import subprocess

import pytest
from hypothesis import settings

from hermes_otel.model.anomalies import ErrorBoundary
from tests.support import command, recordings
from tests.support.outside import program
from tests.support.ports import reserved_port

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def bugs_are_not_contained(request, monkeypatch):
    """The product survives its own bugs, and only counts them. A test must not."""

    def fail(self, error):
        raise error

    if "contains_bugs" not in request.keywords:
        monkeypatch.setattr(ErrorBoundary, "report", fail)


@pytest.fixture(autouse=True)
def logging_is_left_as_found():
    """A pipeline that runs in this process installs its own handler, and sets our level."""
    root = logging.getLogger()
    before = root.handlers[:]
    yield
    root.handlers[:] = [handler for handler in root.handlers if handler in before]
    logging.getLogger("hermes_otel").setLevel(logging.NOTSET)


@pytest.fixture
def recording(tmp_path):
    """Unpacks a recording by name, such as "0.19.0-basic", into a folder of this test's own."""
    return lambda name: recordings.unpack(name, tmp_path)


@pytest.fixture
def port():
    with reserved_port() as number:
        yield number


@pytest.fixture
def bound_by_permissions(monkeypatch, tmp_path_factory):
    """Root reads anything, so under root the product starts without that power."""
    if os.geteuid() != 0:
        return
    bound = [program("setpriv"), "--bounding-set=-dac_override,-dac_read_search", "--inh-caps=-all"]
    (closed := tmp_path_factory.mktemp("probe") / "closed").touch(mode=0)
    if subprocess.run([*bound, "test", "!", "-r", closed], check=False).returncode:
        pytest.skip("root cannot give up its powers here")
    monkeypatch.setattr(command, "COMMAND", [*bound, *command.COMMAND])
