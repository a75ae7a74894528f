"""Loopback stand-ins that hold a sender to what SigNoz and Langfuse document."""

import base64
import json
import time

import jsonschema

from tests.support.outside import shared
from tests.support.receiver import Answer, Receiver, attributes


def _json(status, body, **headers):
    return Answer(
        status, json.dumps(body).encode(), {"Content-Type": "application/json", **headers}
    )


def _well_formed(span):
    return (
        len(span.trace_id) == 16 and len(span.span_id) == 8 and len(span.parent_span_id) in (0, 8)
    )


class SigNoz(Receiver):
    """Cloud's ingestion: a key, no merging of repeats, and old spans dropped without a word."""

    KEY = "b1946ac9-2a7e-4c1f-ingestion"

    @property
    def variables(self):
        return {"SIGNOZ_ENDPOINT": self.url, "SIGNOZ_INGESTION_KEY": self.KEY}

    def answer(self, request):
        if request.headers.get("signoz-ingestion-key") != self.KEY:
            return _json(401, {"message": "Invalid or missing key"})
        if request.path not in ("/v1/traces", "/v1/metrics", "/v1/logs"):
            return Answer(404)
        if request.headers["content-type"] != "application/x-protobuf":
            return Answer(415)
        if len(request.body) > 64 << 20:
            return Answer(413)
        request.items(request.signal)  # it must parse
        return Answer(200 if all(map(_well_formed, request.items("traces"))) else 400, b"\n\x00")

    @property
    def kept_spans(self):
        oldest_ns = (time.time() - 15 * 86_400) * 1e9
        return [span for span in self.spans if span.start_time_unix_nano >= oldest_ns]


class Langfuse(Receiver):
    """`batches` is a server from 4.59, which takes a list of scores. An older one takes one."""

    PUBLIC, SECRET = "pk-lf-1234", "sk-lf-5678-not-real"

    def __init__(self, *, batches=True, **options):
        super().__init__(**options)
        self.batches, self.interruptions = batches, []
        self._scores = {}
        if batches:
            schema = _schema("langfuse-python/scores-batch-request.schema.json")
        else:
            document = _schema("langfuse/openapi-excerpt.json")
            schema = {**document, "$ref": "#/components/schemas/CreateScoreRequest"}
        self._validator = jsonschema.Draft202012Validator(schema)

    @property
    def variables(self):
        keys = {"LANGFUSE_PUBLIC_KEY": self.PUBLIC, "LANGFUSE_SECRET_KEY": self.SECRET}
        return {"LANGFUSE_BASE_URL": self.url, **keys}

    @property
    def scores(self):
        return list(self._scores.values())

    @property
    def observations(self):
        """By span id: its `langfuse.*` attributes, without that prefix."""
        return {
            span.span_id.hex(): {
                key.removeprefix("langfuse.").removeprefix("observation."): value
                for key, value in attributes(span).items()
                if key.startswith("langfuse.")
            }
            for span in self.spans
        }

    def answer(self, request):
        keys = base64.b64encode(f"{self.PUBLIC}:{self.SECRET}".encode()).decode()
        if request.headers.get("authorization") != f"Basic {keys}":
            return _json(401, {"message": "Invalid credentials"})
        if len(request.body) > 5_000_000:
            return Answer(413)
        if request.path == "/api/public/otel/v1/traces":
            return self._take_spans(request)
        if request.path == "/api/public/scores":
            if self.interruptions:
                return self.interruptions.pop(0)
            return self._take_scores(json.loads(request.body))
        return Answer(404, b"<html>", {"Content-Type": "text/html"})

    def _take_spans(self, request):
        spans = request.items("traces")
        if request.headers.get("x-langfuse-ingestion-version") != "4":
            return _json(400, {"error": "a test wants the version that shows data at once"})
        if not all(map(_well_formed, spans)):
            return _json(400, {"error": "malformed id"})
        return _json(200, {"name": "otel-ingestion-job", "id": "1"} if spans else {})

    def _take_scores(self, body):
        scores = body if isinstance(body, list) else [body]
        if not self._validator.is_valid(body) or not all(map(_has_one_target, scores)):
            return _json(400, {"message": "Invalid request data"})
        for score in scores:
            day = score["timestamp"][:10] if self.batches else "the day it arrived"
            self._scores[day, score["name"], score["id"]] = score
        return (
            _json(202, {"message": "Accepted"}) if self.batches else _json(200, {"id": body["id"]})
        )


def _has_one_target(score):
    targets = {key for key in ("traceId", "observationId", "sessionId") if score.get(key)}
    return targets in ({"traceId"}, {"traceId", "observationId"}, {"sessionId"})


def _schema(name):
    return json.loads(shared(f"backend-schemas/{name}").read_text())
