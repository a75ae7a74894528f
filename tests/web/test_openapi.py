"""The OpenAPI file, held to the server: its routes, its parameters and its real answers."""

import re
from typing import get_args

import httpx
import pytest
import yaml
from jsonschema import Draft202012Validator, ValidationError
from openapi_spec_validator import validate

from hermes_otel.model import check, span
from hermes_otel.web.views import API_ROUTES
from tests.support import recordings
from tests.support.command import eventually, running
from tests.support.outside import ROOT
from tests.web.served import http_client

SPEC = yaml.safe_load((ROOT / "hermes_otel/web/openapi.yaml").read_text())
SCHEMAS = SPEC["components"]["schemas"]
OPERATIONS = {
    (method.upper(), path): operation
    for path, item in SPEC["paths"].items()
    for method, operation in item.items()
    if method != "parameters"
}


def resolved(node):
    """With each reference replaced by what it names."""
    if isinstance(node, list):
        return list(map(resolved, node))
    if not isinstance(node, dict):
        return node
    if "$ref" in node:
        *_, section, name = node["$ref"].split("/")
        return resolved(SPEC["components"][section][name])
    return {key: resolved(value) for key, value in node.items()}


def closed(node, is_part=False):
    """The file allows further fields, for later releases. Today's server must send none."""
    if not isinstance(node, dict):
        return [closed(one, is_part) for one in node] if isinstance(node, list) else node
    inner = {key: closed(value, key == "allOf") for key, value in node.items()}
    return (
        inner | {"unevaluatedProperties": False} if "properties" in node and not is_part else inner
    )


def parameters(operation):
    """The schema of each, by name. A POST has them in its body."""
    if body := operation.get("requestBody"):
        return body["content"]["application/json"]["schema"]["properties"]
    return {one["name"]: one["schema"] for one in resolved(operation.get("parameters", []))}


def check_answer(operation, reply):
    answer = operation["responses"].get(str(reply.status_code), operation["responses"]["default"])
    schema = resolved(answer)["content"][reply.headers["content-type"]]["schema"]
    Draft202012Validator(closed(schema)).validate(reply.json())


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    folder = tmp_path_factory.mktemp("openapi")
    homes = [recordings.unpack(f"0.22.2-{name}", folder).home for name in ("jobs", "everyday")]
    flags = ("--home", homes[0], "--home", f"shop={homes[1]}", "--state-dir", folder / "state")
    env = {"HERMES_SIDECAR_PRICES": '{"*" = {input = 3, output = 15}}'}
    with (
        running("run", *flags, "--listen", "127.0.0.1:0", "--capture", "content", env=env) as run,
        http_client(run.url) as client,
    ):
        eventually(lambda: not client.get("/healthz").json()["catching_up"])
        yield client


def test_it_is_valid_openapi_and_is_served(api):
    validate(SPEC)
    assert api.get("/api/v1/openapi.json").json() == SPEC | {"servers": [{"url": "/"}]}


def test_it_has_the_servers_routes_and_parameters():
    served = {
        (route.method, route.path): set(route.parameters)
        for route in API_ROUTES
        if route.path.startswith("/api/v1/")
    }
    assert {key: set(parameters(operation)) for key, operation in OPERATIONS.items()} == served


def test_it_has_the_values_that_no_recording_shows_all_of():
    spans, checks = SCHEMAS["Span"]["properties"], SCHEMAS["Check"]["properties"]
    pairs = [
        (spans["kind"], span.SpanKind),
        (spans["status"], span.Status),
        (SCHEMAS["Timing"], span.Timing),
        (checks["type"], check.CheckType),
        (SCHEMAS["CheckState"], check.CheckState),
        (checks["runs"]["items"]["properties"]["outcome"], check.RunOutcome),
    ]
    for described, real in pairs:
        assert set(described["enum"]) == set(get_args(real))


@pytest.mark.parametrize(("method", "path"), OPERATIONS)
def test_real_answers_and_errors_fit_it(api, method, path):
    operation = OPERATIONS[method, path]
    incidents = api.get("/api/v1/incidents").json()["incidents"]
    sessions = api.get("/api/v1/sessions").json()["sessions"]
    urls = {
        path.format(id=incident["id"], trace_id=session["slowest_turn"]["trace_id"])
        for incident, session in zip(incidents, sessions, strict=False)
    }

    def ask(url, **given):
        reply = api.request(method, url, **{"json" if method == "POST" else "params": given})
        check_answer(operation, reply)
        return reply

    for url in urls if method == "GET" else ():
        answer = ask(url).raise_for_status().json()
        assert any(value for value in answer.values() if isinstance(value, list))
    for name, schema in parameters(operation).items():
        for value in schema.get("enum", ()):
            ask(min(urls), **{name: value}).raise_for_status()
        if "enum" in schema:
            taken = re.search(r"one of: (.*)\.", ask(min(urls), **{name: "?"}).json()["error"])
            assert set(taken[1].split(", ")) == set(schema["enum"])
    assert ask(min(urls), unheard_of="1").status_code == 400


def test_a_field_that_it_does_not_describe_is_noticed(api):
    answer = api.get("/api/v1/tools").json()
    answer["tools"][0]["colour"] = "red"
    with pytest.raises(ValidationError, match="colour"):
        check_answer(OPERATIONS["GET", "/api/v1/tools"], httpx.Response(200, json=answer))
