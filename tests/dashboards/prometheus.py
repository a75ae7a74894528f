"""A real Prometheus, set up as the Compose overlay does it, but scraping loopback each second."""

import subprocess
from contextlib import contextmanager

import httpx
import yaml

from tests.support import outside
from tests.support.command import eventually
from tests.support.ports import reserved_port

TOKEN = "token-for-prometheus"


@contextmanager
def scraping(sidecars, folder):
    """Gives a function that calls its API, such as `ask("query", query="up")`."""
    config = yaml.safe_load((outside.ROOT / "deploy/prometheus.yml").read_text())
    config["global"] = dict.fromkeys(config["global"], "1s")
    config["rule_files"] = [str(outside.ROOT / "dashboards/prometheus/rules.yml")]
    (job,) = config["scrape_configs"]
    job["static_configs"] = [{"targets": [one.url.removeprefix("http://") for one in sidecars]}]
    job["authorization"]["credentials_file"] = "token"
    (folder / "token").write_text(TOKEN)
    (folder / "config.yml").write_text(yaml.safe_dump(config))
    with reserved_port() as port, _started(f"127.0.0.1:{port}", folder) as ask:
        yield ask


@contextmanager
def _started(address, folder):
    flags = ["--config.file=config.yml", "--storage.tsdb.path=db", "--log.level=error"]
    start = [outside.program("prometheus"), *flags, f"--web.listen-address={address}"]
    client = httpx.Client(base_url=f"http://{address}", trust_env=False, timeout=60)

    def is_ready():
        try:
            return client.get("/-/ready").is_success
        except httpx.ConnectError:
            return False

    def ask(route, **parameters):
        reply = client.get(f"/api/v1/{route}", params=parameters)
        assert reply.is_success, (reply.text, parameters)
        data = reply.json()["data"]
        return data["result"] if "query" in parameters else data

    with client, subprocess.Popen(start, cwd=folder) as process:
        try:
            eventually(is_ready)
            yield ask
        finally:
            process.kill()
