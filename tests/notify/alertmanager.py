"""The real Alertmanager, alone and on loopback, passing what it gets on to a webhook."""

import json
import subprocess
import urllib.request
from contextlib import contextmanager

from tests.support import outside
from tests.support.command import eventually


class Alertmanager:
    def __init__(self, folder, port, webhook_url):
        self.host = f"127.0.0.1:{port}"
        self.url = f"alertmanager+http://{self.host}"
        route = {"receiver": "r", "group_by": ["..."], "group_wait": "0s", "group_interval": "1s"}
        receiver = {"name": "r", "webhook_configs": [{"url": webhook_url}]}
        config = folder / "alertmanager.yml"
        config.write_text(json.dumps({"route": route, "receivers": [receiver]}))
        self._command = [
            outside.program("prometheus-alertmanager"),
            f"--config.file={config}",
            f"--storage.path={folder / 'alertmanager'}",
            f"--web.listen-address={self.host}",
            "--cluster.listen-address=",
        ]

    @contextmanager
    def running(self):
        with subprocess.Popen(self._command, stderr=subprocess.DEVNULL) as process:
            try:
                eventually(self._is_ready)
                yield self
            finally:
                process.kill()

    @property
    def alerts(self):
        """Those that are firing."""
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(f"http://{self.host}/api/v2/alerts") as response:
            return json.load(response)

    def _is_ready(self):
        try:
            return self.alerts is not None
        except OSError:
            return False
