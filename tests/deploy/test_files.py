import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.support import command, outside

DEPLOY = outside.ROOT / "deploy"
COMPOSE_FILES = sorted(file.name for file in DEPLOY.glob("docker-compose*.yml"))
EXAMPLE = (DEPLOY / ".env.example").read_text()


@pytest.fixture
def folder(tmp_path):
    """A copy, so that a developer's own .env plays no part."""
    return shutil.copytree(DEPLOY, tmp_path / "deploy", ignore=shutil.ignore_patterns(".env"))


def resolved(folder, name):
    done = subprocess.run(
        [outside.program("docker-compose"), "-f", name, "config"],
        cwd=folder,
        env=command.environment(),
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stderr) == (0, "")
    return yaml.safe_load(done.stdout)


def mounts(service):
    return {mount["target"]: mount for mount in service["volumes"]}


@pytest.mark.parametrize("name", COMPOSE_FILES)
def test_the_sidecar_is_confined_in_every_compose_file(folder, name):
    config = resolved(folder, name)
    sidecar = config["services"]["hermes-otel"]
    assert sidecar["user"] == "10000:10000"
    assert (sidecar["read_only"], sidecar["cap_drop"]) == (True, ["ALL"])
    assert sidecar["mem_limit"]
    assert ["127.0.0.1" in str(port) for port in sidecar["ports"]] == [True]
    home, state = mounts(sidecar)["/hermes"], mounts(sidecar)["/state"]
    assert (home["type"], home["read_only"]) == ("bind", True)
    assert Path(home["source"]) == Path.home() / ".hermes"
    assert state["source"] in config["volumes"]


@pytest.mark.parametrize(
    ("backend", "network", "variable", "address"),
    [
        ("signoz", "signoz-network", "SIGNOZ_ENDPOINT", "http://signoz-ingester:4318"),
        ("langfuse", "langfuse_default", "LANGFUSE_BASE_URL", "http://langfuse-web:3000"),
    ],
)
def test_a_backend_is_joined_not_copied(folder, backend, network, variable, address):
    config = resolved(folder, f"docker-compose.{backend}.yml")
    (sidecar,) = config["services"].values()
    assert list(sidecar["networks"]) == [backend]
    assert config["networks"][backend] == {"external": True, "name": network}
    assert sidecar["environment"][variable] == address


def test_every_example_setting_and_the_workspace_mount_can_be_switched_on(folder):
    settings = re.sub(r"^#(?=[A-Z])", "", EXAMPLE, flags=re.M).replace("=10000", "=1234")
    (folder / ".env").write_text(settings)
    file = folder / "docker-compose.yml"
    file.write_text(re.sub(r"# (- type|  source|  target|  read_only)", r"\1", file.read_text()))

    sidecar = resolved(folder, file.name)["services"]["hermes-otel"]
    assert sidecar["user"] == "1234:1234"
    assert mounts(sidecar)["/workspace"]["read_only"]
    load = "from hermes_otel.settings.load import load; print(load().prices['my-model*'].output)"
    env = command.environment(**sidecar["environment"])
    assert subprocess.check_output([sys.executable, "-c", load], env=env) == b"15.0\n"


def test_the_example_lists_exactly_the_variables_that_compose_reads():
    texts = "".join((DEPLOY / name).read_text() for name in COMPOSE_FILES)
    assert set(re.findall(r"^#(\w+)=", EXAMPLE, re.M)) == set(re.findall(r"\$\{(\w+)", texts))


def test_systemd_finds_no_fault_in_the_unit(tmp_path):
    unit = (DEPLOY / "hermes-otel@.service").read_text()
    file = tmp_path / "hermes-otel@alice.service"
    file.write_text(unit.replace("/opt/hermes-otel/bin/hermes-otel", sys.executable))
    verify = [outside.program("systemd-analyze"), "verify", file]
    done = subprocess.run(verify, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert file.name not in done.stderr  # an unknown key is only a warning


def test_the_collector_uses_each_part_that_it_defines_for_all_three_signals():
    config = yaml.safe_load((DEPLOY / "otel-collector.yaml").read_text())
    assert config["service"]["extensions"] == list(config["extensions"])
    parts = {kind: list(config[kind]) for kind in ("receivers", "processors", "exporters")}
    assert config["service"]["pipelines"] == dict.fromkeys(("traces", "metrics", "logs"), parts)


def test_the_collector_accepts_nothing_that_the_backend_has_not():
    config = yaml.safe_load((DEPLOY / "otel-collector.yaml").read_text())
    assert "batch" not in config["processors"]
    assert [e["sending_queue"] for e in config["exporters"].values()] == [{"enabled": False}]
