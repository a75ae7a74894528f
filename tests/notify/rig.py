"""A store, a loopback receiver, and a notifier between them whose clock the test turns."""

import json
import time
from typing import NamedTuple

from hermes_otel.model.health import Health
from hermes_otel.notify.formatter import Formatter
from hermes_otel.notify.notifier import Notifier
from hermes_otel.notify.service import Notifiers
from hermes_otel.notify.settings import NotifySettings
from hermes_otel.notify.targets import resolve
from hermes_otel.store.batch import Batch
from hermes_otel.store.settings import StoreSettings
from hermes_otel.store.store import Store, connect
from tests.store.records import finding, span
from tests.support.receiver import Answer, Receiver

PAGE = "http://192.0.2.1:9470"


class Request(NamedTuple):
    method: str
    path: str
    headers: object
    body: object
    status: int


class Hook:
    """Answers with `status`, which may be a function of the body, and `headers`."""

    def __init__(self, tls=None):
        self.requests, self.status, self.headers, self.answer = [], 200, {}, b""
        self._receiver = Receiver(self._answer, tls=tls).__enter__()
        self.host, self.url = f"127.0.0.1:{self._receiver.port}", f"{self._receiver.url}/hook"
        self.close = self._receiver.__exit__

    def _answer(self, request):
        body = json.loads(request.body) if request.body else None
        status = self.status(body) if callable(self.status) else self.status
        self.requests.append(Request(request.method, request.path, request.headers, body, status))
        return Answer(status, self.answer, self.headers)

    @property
    def bodies(self):
        return [request.body for request in list(self.requests) if request.status == 200]

    @property
    def told(self):
        """Each accepted webhook message, as its status and its findings' ids."""
        return [(body["status"], *(f["id"] for f in body["findings"])) for body in self.bodies]


class Rig:
    def __init__(self, state_dir, url):
        self.state_dir, self.url = state_dir, url
        self.health = Health(catching_up=False)
        self.store = Store(state_dir, StoreSettings(), self.health)
        self.db = connect(state_dir)
        self.now = time.time() + 1
        self.restart()

    def restart(self, capture="metadata", **settings):
        self.settings = NotifySettings(**{"urls": (self.url,)} | settings)
        self.targets = resolve(self.settings, capture)
        self.formatter = Formatter.of(self.settings, PAGE, {"acme": ["/srv/acme"]})
        formatter = self.formatter
        self.notifier = Notifier(
            self.targets[0], self.settings, formatter, self.state_dir, self.health
        )

    def notifiers(self, **settings):
        """The threaded service, in place of `notifier`."""
        self.restart(**{"group_wait_s": 0} | settings)
        return Notifiers(
            self.targets,
            self.settings,
            state_dir=self.state_dir,
            health=self.health,
            formatter=self.formatter,
        )

    def rebuild(self):
        self.db.close()
        self.store.set_aside()
        self.db = connect(self.state_dir)
        self.restart()

    def event(self, name, **fields):
        fields = {"ts": self.now, "session_id": None if fields.get("condition") else name} | fields
        self.store.commit(Batch(home="home", findings=[finding(name, **fields)]))

    def success(self, kind, **attributes):
        """A span that went well, just now."""
        self.now += 1
        one = span(int(self.now * 1000))
        one.kind, one.start_ts, one.end_ts = kind, self.now, self.now + 0.5
        one.attributes = {"hermes.instance": "acme"} | attributes
        self.store.commit(Batch(home="home", spans=[one]))
        self.now += 1

    def condition(self, name, **fields):
        self.event(name, **{"kind": "gateway_down", "condition": True} | fields)

    def resolve(self, name, **fields):
        self.condition(name, resolved_ts=self.now, **fields)

    def wait(self, seconds=10):
        """One step now, and one after so many seconds."""
        self.notifier.step(self.db, self.now)
        self.now += seconds
        self.notifier.step(self.db, self.now)

    def close(self):
        self.db.close()
        self.store.close()
