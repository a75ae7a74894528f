import itertools
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from msgspec.inspect import type_info

from hermes_otel.settings.load import leaves, variable_for
from hermes_otel.settings.schema import Settings
from hermes_otel.web.access import Access
from hermes_otel.web.settings import WebSettings
from tests.support import command, outside

DEPLOY = outside.ROOT / "deploy"
COMPOSE_FILES = sorted(file.name for file in DEPLOY.glob("docker-compose*.yml"))
BASE = "docker-compose.yml"
GRAFANA = "docker-compose.grafana.yml"
BACKENDS = {
    "signoz": ("signoz-network", "SIGNOZ_ENDPOINT", "http://signoz-ingester:4318"),
    "langfuse": ("langfuse_default", "LANGFUSE_BASE_URL", "http://langfuse-web:3000"),
}
EXAMPLE = (DEPLOY / ".env.example").read_text()


@pytest.fixture
def folder(tmp_path):
    """A copy, so that a developer's own .env plays no part."""
    (tmp_path / "dashboards").symlink_to(outside.ROOT / "dashboards")
    return shutil.copytree(DEPLOY, tmp_path / "deploy", ignore=shutil.ignore_patterns(".env"))


@pytest.fixture(params=["1.29", "current"])
def compose(request):
    if request.param == "1.29":
        return outside.program("docker-compose")
    current = outside.TOOLS / "compose/bin/docker-compose"
    return current if current.exists() else outside.missing("no current Compose: run `make tools`")


def resolved(compose, folder, *names):
    done = subprocess.run(
        [compose, *(word for name in names for word in ("-f", name)), "config"],
        cwd=folder,
        env=command.environment(COMPOSE_PROFILES="hermes"),
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stderr) == (0, "")
    return yaml.safe_load(done.stdout)


def mounts(service):
    return {mount["target"]: mount for mount in service["volumes"]}


def combinations():
    """Each file alone, and the base file with each choice of the others, in both orders."""
    others = [name for name in COMPOSE_FILES if name != BASE]
    chosen = [c for n in range(len(others) + 1) for c in itertools.combinations(others, n)]
    both_ways = dict.fromkeys(order for names in chosen for order in (names, names[::-1]))
    return [*((name,) for name in others), *((BASE, *names) for names in both_ways)]


@pytest.mark.parametrize(
    "names", combinations(), ids=lambda names: "+".join(n[15:-4] for n in names)
)
def test_in_every_combination_the_sidecar_is_confined_and_joins_each_backend(
    compose, folder, names
):
    config = resolved(compose, folder, *names)
    sidecar = config["services"]["hermes-otel"]
    assert sidecar["user"] == "10000:10000"
    assert (sidecar["read_only"], sidecar["cap_drop"]) == (True, ["ALL"])
    assert sidecar["mem_limit"]
    assert ["127.0.0.1" in str(port) for port in sidecar["ports"]] == [True]
    home, state = mounts(sidecar)["/hermes"], mounts(sidecar)["/state"]
    assert (home["type"], home["read_only"]) == ("bind", True)
    assert Path(home["source"]) == Path.home() / ".hermes"
    assert state["source"] in config["volumes"]
    assert Path(
        mounts(sidecar)[sidecar["environment"]["HERMES_SIDECAR_CONFIG"]]["source"]
    ).is_file()
    for backend, (network, variable, address) in BACKENDS.items():
        joined = f"docker-compose.{backend}.yml" in names
        assert sidecar["environment"].get(variable) == (address if joined else None)
        assert (backend in sidecar.get("networks", ())) == joined
        if joined:
            assert config["networks"][backend] == {"external": True, "name": network}
    assert ("monitoring" in sidecar.get("networks", ())) == (GRAFANA in names)


def on_the_host(service, path):
    """Where a path in the container is bound from. Compose 1.29 keeps the short form of a mount."""
    for mount in service["volumes"]:
        short = isinstance(mount, str)
        source, target = mount.split(":")[:2] if short else (mount["source"], mount["target"])
        if Path(path).is_relative_to(target):
            return Path(source) / Path(path).relative_to(target)
    raise AssertionError(f"nothing is mounted at {path}")


def test_grafana_prometheus_and_the_sidecar_find_each_other_and_their_files(compose, folder):
    services = resolved(compose, folder, BASE, GRAFANA)["services"]
    prometheus, grafana = services["prometheus"], services["grafana"]
    for service in (prometheus, grafana):
        assert re.fullmatch(r"[\w/]+:v?\d+\.\d+\.\d+", service["image"])
        assert ["127.0.0.1" in str(port) for port in service["ports"]] == [True]
        assert list(service["networks"]) == ["monitoring"]

    def loaded(service, path):
        return yaml.safe_load(on_the_host(service, path).read_text())

    config = loaded(prometheus, "/etc/prometheus/prometheus.yml")
    assert loaded(prometheus, *config["rule_files"])["groups"]
    (job,) = config["scrape_configs"]
    assert job["static_configs"] == [{"targets": [f"{services['hermes-otel']['hostname']}:9470"]}]
    token = job["authorization"]["credentials_file"]
    assert on_the_host(prometheus, token) == on_the_host(services["scrape-token"], token)
    assert token in services["scrape-token"]["command"][-1]

    provisioning = "/etc/grafana/provisioning"
    (source,) = loaded(grafana, f"{provisioning}/datasources/prometheus.yml")["datasources"]
    assert source["url"] == "http://prometheus:9090"
    (provider,) = loaded(grafana, f"{provisioning}/dashboards/hermes.yml")["providers"]
    assert len(list(on_the_host(grafana, provider["options"]["path"]).glob("*.json"))) == 3
    assert loaded(grafana, grafana["environment"]["GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH"])


@pytest.mark.parametrize("given", ["", "a token of one's own"])
def test_prometheus_is_handed_the_token_that_the_sidecar_accepts(tmp_path, given):
    services = yaml.safe_load((DEPLOY / GRAFANA).read_text())["services"]
    shell, flags, script = services["scrape-token"]["command"]
    script = re.sub(r" /(state|token)/", r" ./\1/", script).replace("$$", "$")
    (tmp_path / "token").mkdir()
    env = command.environment(TOKEN=given)
    with subprocess.Popen([shell, flags, script], cwd=tmp_path, env=env) as handing:
        settings = WebSettings(listen="0.0.0.0:9470", token=given or None)
        access = Access(settings, tmp_path / "state/sidecar", loopback=False)
    assert handing.returncode == 0
    assert access.admits(f"Bearer {(tmp_path / 'token/hermes-otel').read_text()}", "")


def test_the_optional_hermes_is_pinned_and_reaches_the_host(compose, folder):
    hermes = resolved(compose, folder, BASE)["services"]["hermes"]
    assert (hermes["profiles"], hermes["network_mode"]) == (["hermes"], "host")
    assert re.fullmatch(r"nousresearch/hermes-agent:v[\d.]+", hermes["image"])


def test_every_setting_in_dot_env_reaches_the_sidecar(compose, folder):
    of_the_image = ("state_dir", "web.listen", "web.enabled")
    names = [name for name, _ in leaves(type_info(Settings)) if name not in of_the_image]
    given = {variable_for(name): name for name in names} | {"OTEL_SERVICE_NAME": "shop"}
    (folder / ".env").write_text("".join(f"{name}={value}\n" for name, value in given.items()))
    passed = resolved(compose, folder, BASE)["services"]["hermes-otel"]["environment"]
    assert {name: passed.get(name) for name in given} == given


def test_every_example_setting_and_the_workspace_mount_can_be_switched_on(compose, folder):
    settings = re.sub(r"^#(?=[A-Z])", "", EXAMPLE, flags=re.M).replace("=10000", "=1234")
    (folder / ".env").write_text(settings)
    file = folder / "sidecar.yml"
    file.write_text(re.sub(r"# (- type|  source|  target|  read_only)", r"\1", file.read_text()))
    toml = folder / "hermes-otel.toml"
    toml.write_text(re.sub(r'^# (?=[\["a-z])', "", toml.read_text(), flags=re.M))

    sidecar = resolved(compose, folder, BASE)["services"]["hermes-otel"]
    assert sidecar["user"] == "1234:1234"
    assert mounts(sidecar)["/workspace"]["read_only"]
    load = (
        "from hermes_otel.settings.load import load; settings = load();"
        "print(settings.prices['my-model*'].output, settings.notify.targets[0].min_severity)"
    )
    passed = {name: value or "" for name, value in sidecar["environment"].items()}
    env = command.environment(**passed | {"HERMES_SIDECAR_CONFIG": str(toml)})
    assert subprocess.check_output([sys.executable, "-c", load], env=env) == b"15.0 suspect\n"


def test_the_example_lists_each_variable_that_compose_fills_in_and_none_that_is_unused():
    texts = "".join(file.read_text() for file in DEPLOY.glob("*.yml"))
    listed = set(re.findall(r"^#(\w+)=", EXAMPLE, re.M))
    assert set(re.findall(r"\$\{(\w+)", texts)) <= listed <= set(re.findall(r"\w+", texts))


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
