"""Things that tests need from outside the repository. Absent, they skip; in CI, they fail."""

import os
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
DATA = ROOT / "tests" / "data"
TOOLS = Path(os.environ.get("SIDECAR_TEST_TOOLS", ROOT / ".tools"))


def missing(reason):
    if os.environ.get("CI") == "true":
        pytest.fail(reason)
    pytest.skip(reason)


def shared(name):
    """A path in the reference data that lies beside the repository."""
    path = ROOT.parent / "shared" / name
    return path if path.exists() else missing(f"../shared/{name} is absent")


def program(name):
    return shutil.which(name) or missing(f"{name} is not installed")


def tool_environment(name):
    """A virtual environment made by `make tools`, such as `hermes-0.19.0` or `phoenix`."""
    path = TOOLS / name
    return path if (path / "bin/python").exists() else missing(f"no {name}: run `make tools`")
