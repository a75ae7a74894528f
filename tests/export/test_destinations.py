"""From settings and variables to destinations. Nothing here opens a connection."""

import pytest

from hermes_otel.export.destinations import resolve
from hermes_otel.export.otlp.resource import resource_for
from hermes_otel.model.errors import InputError
from hermes_otel.settings.load import load
from tests.export.rig import destinations

URL = "http://127.0.0.1:4318"
OTLP = "OTEL_EXPORTER_OTLP_"
LANGFUSE_KEYS = {"LANGFUSE_PUBLIC_KEY": "pk-lf-1", "LANGFUSE_SECRET_KEY": "sk-lf-2"}


def urls(destination):
    return {signal: endpoint.url for signal, endpoint in destination.endpoints.items()}


def test_nothing_configured_is_no_destination(setenv):
    setenv(SIGNOZ_ENDPOINT="", SIGNOZ_INGESTION_KEY=" ", LANGFUSE_BASE_URL="")
    setenv(**{f"{OTLP}ENDPOINT": "", f"{OTLP}HEADERS": "a=b", f"{OTLP}PROTOCOL": "grpc"})
    assert destinations() == []


@pytest.mark.parametrize("base", ["/otlp", "/otlp/", "/otlp/v1/traces"])
def test_the_base_address_gets_each_signals_path(base):
    (found,) = destinations(otlp_endpoint=URL + base)
    assert urls(found) == {s: f"{URL}/otlp/v1/{s}" for s in ("traces", "metrics", "logs")}
    assert (found.name, found.capture, found.log_level) == ("otlp", "metadata", "WARNING")


def test_a_signals_own_variables_come_first_and_the_flag_before_them(setenv):
    own = {"LOGS_ENDPOINT": f"{URL}/as/given", "LOGS_HEADERS": "b=2", "LOGS_TIMEOUT": "1500"}
    setenv(**{OTLP + k: v for k, v in {"ENDPOINT": URL, "HEADERS": "a=1=", **own}.items()})
    endpoints = destinations()[0].endpoints
    assert [(e.url, e.headers, e.timeout_s) for e in (endpoints["traces"], endpoints["logs"])] == [
        (f"{URL}/v1/traces", {"a": "1="}, 10),
        (f"{URL}/as/given", {"b": "2"}, 1.5),
    ]
    assert urls(destinations(otlp_endpoint=f"{URL}/flag")[0])["logs"] == f"{URL}/flag/v1/logs"


def test_one_signals_endpoint_turns_on_that_signal_alone(setenv):
    setenv(**{f"{OTLP}TRACES_ENDPOINT": f"{URL}/t"})
    (found,) = destinations()
    assert (urls(found), found.log_level) == ({"traces": f"{URL}/t"}, None)


def test_grpc_without_a_scheme_is_secure(setenv):
    setenv(**{f"{OTLP}ENDPOINT": "127.0.0.1:4317", f"{OTLP}PROTOCOL": "grpc"})
    assert urls(destinations()[0])["traces"] == "https://127.0.0.1:4317"


def test_the_switches_turn_everything_off(setenv):
    setenv(LANGFUSE_HOST=URL, **LANGFUSE_KEYS, LANGFUSE_TRACING_ENABLED="false")
    assert destinations() == []
    setenv(OTEL_SDK_DISABLED="TRUE")
    assert destinations(URL) == []


def test_the_usual_variables_set_up_three_at_once(setenv):
    setenv(SIGNOZ_REGION="EU", SIGNOZ_INGESTION_KEY="key-1", **LANGFUSE_KEYS)
    setenv(LANGFUSE_BASE_URL=f"{URL}/lf/api/public/otel", LANGFUSE_HOST="http://127.0.0.1:1")
    found = {each.name: each for each in destinations(otlp_endpoint=URL, capture="content")}
    assert urls(found["signoz"])["logs"] == "https://ingest.eu.signoz.cloud:443/v1/logs"
    assert urls(found["langfuse"]) == {"traces": f"{URL}/lf/api/public/otel/v1/traces"}
    assert {name: (each.secrets, each.log_level) for name, each in found.items()} == {
        "langfuse": (("cGstbGYtMTpzay1sZi0y", "sk-lf-2"), None),
        "otlp": ((), "WARNING"),
        "signoz": (("key-1",), "WARNING"),
    }
    assert not any(secret in repr(found) for each in found.values() for secret in each.secrets)


def test_a_settings_file_names_keys_by_variable_and_replaces_those_variables(tmp_path, setenv):
    setenv(**LANGFUSE_KEYS, TOKEN="t0ken")
    (file := tmp_path / "sidecar.toml").write_text(f"""
        [[export.destinations]]
        kind = "langfuse"
        endpoint = "{URL}"
        capture = "content"
        options.public_key = "${{LANGFUSE_PUBLIC_KEY}}"
        options.secret_key = "${{LANGFUSE_SECRET_KEY}}"
        [[export.destinations]]
        name = "fleet"
        endpoint = "{URL}"
        signals = ["logs", "traces"]
        headers = {{ Authorization = "Bearer ${{TOKEN}}" }}
    """)
    langfuse, fleet = resolve(load(file).export, "metadata")
    assert (langfuse.capture, fleet.capture) == ("content", "metadata")
    assert (list(fleet.endpoints), fleet.secrets) == (["traces", "logs"], ("t0ken",))


def test_a_named_table_may_use_its_kinds_variables_too(setenv):
    setenv(SIGNOZ_INGESTION_KEY="key-1")
    options = {"region": "us", "ingestion_key": "${SIGNOZ_INGESTION_KEY}"}
    (found,) = destinations({"kind": "signoz", "name": "cloud", "options": options})
    assert found.secrets == ("key-1",)


@pytest.mark.parametrize(
    ("variables", "words"),
    [
        ({f"{OTLP}ENDPOINT": "localhost:4318"}, "write it like http://"),
        ({f"{OTLP}ENDPOINT": "http://u:HIDDEN@127.0.0.1:port"}, "not a URL"),
        ({f"{OTLP}PROTOCOL": "http/json"}, "use http/protobuf or grpc"),
        ({f"{OTLP}HEADERS": "a=1,HIDDEN"}, f"item 2 of {OTLP}HEADERS"),
        ({f"{OTLP}HEADERS": "a=HIDDEN%0D%0Ab"}, "HTTP forbids"),
        ({f"{OTLP}TIMEOUT": "10s"}, "milliseconds"),
        ({f"{OTLP}COMPRESSION": "zstd"}, "use gzip or none"),
        ({f"{OTLP}CERTIFICATE": "/no/such.pem"}, "cannot read /no/such.pem"),
        ({f"{OTLP}CERTIFICATE": __file__}, "must be PEM"),
        ({f"{OTLP}CLIENT_KEY": __file__}, "without its client certificate"),
        ({"OTEL_LOGS_EXPORTER": "console"}, "use otlp or none"),
        ({"SIGNOZ_INGESTION_KEY": "HIDDEN"}, "set SIGNOZ_ENDPOINT or SIGNOZ_REGION"),
        ({"SIGNOZ_REGION": "eu"}, "set SIGNOZ_INGESTION_KEY"),
        ({"SIGNOZ_REGION": "a.test/", "SIGNOZ_INGESTION_KEY": "HIDDEN"}, "no usable address"),
        ({"SIGNOZ_ENDPOINT": URL}, "would get everything twice"),
        (LANGFUSE_KEYS, "set LANGFUSE_BASE_URL"),
        ({"LANGFUSE_HOST": URL, "LANGFUSE_SECRET_KEY": "HIDDEN"}, "both keys"),
        ({"LANGFUSE_PUBLIC_KEY": "sk-HIDDEN", "LANGFUSE_SECRET_KEY": "pk-1"}, "changed places"),
    ],
)
def test_a_bad_variable_is_named_and_no_key_is_shown(setenv, variables, words):
    setenv(**{f"{OTLP}ENDPOINT": URL, **variables})
    with pytest.raises(InputError, match=words) as error:
        destinations()
    assert "HIDDEN" not in str(error.value)


@pytest.mark.parametrize(
    ("tables", "words"),
    [
        ([{"kind": "signos"}], "Did you mean 'signoz'"),
        ([{"kind": "signoz", "options": {"key": "x"}}], "Did you mean 'ingestion_key'"),
        ([{}], "not a URL"),
        ([{"endpoint": URL, "name": "../up"}], "only letters"),
        ([{"endpoint": URL, "timeout_s": 0}], "above zero"),
        ([{"endpoint": "${NOT_SET_ANYWHERE}"}], "NOT_SET_ANYWHERE"),
        ([URL, f"{URL}/other"], "two destinations are called 'otlp'"),
        ([{"kind": "langfuse", "protocol": "grpc"}], "no gRPC"),
        ([{"kind": "langfuse", "signals": ["logs"]}], "only traces"),
    ],
)
def test_a_bad_table_is_refused(tables, words):
    with pytest.raises(InputError, match=words):
        destinations(*tables)


def test_bad_resource_attributes_are_refused(setenv):
    setenv(OTEL_RESOURCE_ATTRIBUTES="team")
    with pytest.raises(InputError, match="OTEL_RESOURCE_ATTRIBUTES"):
        resource_for("acme")
