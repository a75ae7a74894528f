"""A real store behind a real server, without the pipeline."""

import json
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from typing import NamedTuple
from urllib.parse import urlencode, urlsplit

import httpx

from hermes_otel.model.check import Check
from hermes_otel.model.health import Health
from hermes_otel.model.pseudonyms import Pseudonyms
from hermes_otel.store.batch import Batch
from hermes_otel.store.settings import StoreSettings
from hermes_otel.store.store import Store
from hermes_otel.web.service import WebServer
from hermes_otel.web.settings import WebSettings

PSEUDONYMS = Pseudonyms(b"key")


def check(type_, name, state="ok", summary="It is so.", instance="acme", profile="default", **more):
    owner = {"instance": instance, "profile": profile}
    return Check(type=type_, name=name, state=state, summary=summary, **owner, **more)


class Reply(NamedTuple):
    status: int
    headers: object
    text: str

    @property
    def json(self):
        return json.loads(self.text)


def fetch(url, path, headers=None, method="GET"):
    with closing(HTTPConnection(urlsplit(url).netloc, timeout=60)) as connection:
        connection.request(method, path, headers=headers or {})
        response = connection.getresponse()
        return Reply(response.status, response.headers, response.read().decode())


def http_client(base_url, **options):
    """It keeps no connection, which the server could close just as it is used again."""
    limits = httpx.Limits(max_keepalive_connections=0)
    return httpx.Client(base_url=base_url, limits=limits, timeout=60, trust_env=False, **options)


class Served:
    def __init__(self, store, server, health):
        self.store, self.server, self.health, self.url = store, server, health, server.url

    def commit(self, spans=(), findings=(), open_spans=None, **more):
        batch = Batch(
            home="home", spans=[*spans], findings=[*findings], open_spans=open_spans, **more
        )
        self.store.commit(batch)
        self.server.wake()

    def fetch(self, path, headers=None, method="GET"):
        return fetch(self.url, path, headers, method)

    def api(self, path, **parameters):
        reply = self.fetch(f"/api/{path}?{urlencode(parameters)}")
        assert reply.status == 200, reply.text
        return reply.json


def web_server(state_dir, health=None, default_capture="metadata", **settings):
    return WebServer(
        WebSettings(**{"listen": "127.0.0.1:0", **settings}),
        state_dir=state_dir,
        instance="acme",
        capture=default_capture,
        health=health or Health(),
        metrics_text=lambda: b"up 1\n",
        pseudonyms=PSEUDONYMS,
        home_arguments={},
    )


@contextmanager
def serving(state_dir, **settings):
    health = Health(catching_up=False, checks={"home": [check("source", "home")]})
    with closing(Store(state_dir, StoreSettings(), health)) as store:
        server = web_server(state_dir, health, **settings)
        server.start()
        try:
            yield Served(store, server, health)
        finally:
            server.stop(10)
