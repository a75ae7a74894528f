"""What each answer of a receiver leads to, over real sockets."""

import email.utils
import logging
import socket
import sqlite3
import threading
import time
from contextlib import closing

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse

from hermes_otel.export import delivery
from hermes_otel.net import retry
from hermes_otel.store.store import DATABASE
from tests.export.rig import check, destinations, finding, ids, log_record, span, spans
from tests.support.command import eventually
from tests.support.receiver import Answer, Receiver

JSON = {"Content-Type": "application/json"}


def in_turn(*answers):
    """These answers, then success."""
    remaining = list(answers)
    return lambda request: remaining.pop(0) if remaining else Answer()


def fixed(refusal):
    """Success, but never first to a probe: after a refused span, that would blame the span."""
    first = in_turn(refusal)

    def answer(request):
        due = first(request)
        return Answer() if request.items("traces") else due

    return answer


def refusing(span_ids, status=400):
    def answer(request):
        sent = {each.span_id.hex() for each in request.items("traces")}
        return Answer(status if sent & set(span_ids) else 200)

    return answer


@pytest.fixture
def closed_port():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{reserved.getsockname()[1]}"


@pytest.mark.parametrize("failure", [*map(Answer, (408, 429, 500, 502, 503, 504)), None])
def test_a_passing_failure_is_retried_until_the_data_arrives_once(rig, failure):
    stored = rig.add(spans(3))
    with Receiver(in_turn(*[failure] * 4)) as receiver:
        assert rig.drain(receiver.url)
    assert sorted(receiver.span_ids) == stored
    assert rig.problem() is None


def test_waits_double_with_jitter_up_to_a_ceiling(monkeypatch):
    monkeypatch.setattr(retry, "LONGEST_PAUSE_S", 8)
    waiting, waits = retry.Backoff(1, 3600), []
    for ceiling in (1, 2, 4, 8, 8, 8):
        waiting.failed(0.0)
        assert ceiling / 2 <= waiting.due <= ceiling
        waits.append(waiting.due)
    assert len(set(waits)) == len(waits)


@pytest.mark.parametrize("as_date", [False, True])
def test_retry_after_is_obeyed_even_when_stopping(rig, as_date):
    rig.add(spans(1))
    wait = email.utils.formatdate(time.time() + 900, usegmt=True) if as_date else "900"
    with Receiver(in_turn(Answer(429, headers={"Retry-After": wait}))) as receiver:
        assert not rig.drain(receiver.url)
    assert len(receiver.attempts) == 1


def test_a_drain_sits_out_a_short_wait_that_the_receiver_asks_for(rig, impatient):
    stored = rig.add(spans(1))
    with Receiver(in_turn(Answer(429, headers={"Retry-After": "0.6"}))) as receiver:
        assert rig.drain(receiver.url)
    assert receiver.span_ids == stored


@pytest.mark.parametrize("wait", ["soon", "nan", "-5", "inf", "Mon, 99 Foo 1"])
def test_a_senseless_retry_after_is_ignored(rig, wait):
    rig.add(spans(1))
    with Receiver(in_turn(Answer(503, headers={"Retry-After": wait}))) as receiver:
        assert rig.drain(receiver.url)


HELD = {
    "401": (Answer(401), "refused the credentials (HTTP 401). Check its `headers`"),
    "403": (Answer(403), "quota"),
    "404": (Answer(404), "there is no receiver at"),
    "415": (Answer(415), "takes OTLP/HTTP with protobuf"),
    "redirect": (Answer(307, headers={"Location": "/login?token=x"}), "/login (HTTP 307)"),
    "bare redirect": (Answer(302), "redirects (HTTP 302)"),
    "broken redirect": (Answer(302, headers={"Location": "http://["}), "redirects to"),
    "page": (Answer(200, b"<html>", {"Content-Type": "text/html"}, keep=False), "web page"),
    "empty page": (Answer(200, b"", {"Content-Type": "text/html"}, keep=False), "web page"),
    "mislabelled page": (Answer(200, b"<!doctype html>", keep=False), "web page"),
    "plain text": (Answer(200, b"OK", {}, keep=False), "web page"),
    "other JSON": (Answer(200, b'{"status": "ok"}', JSON, keep=False), "web page"),
}


@pytest.mark.parametrize(("answer", "words"), HELD.values(), ids=HELD)
def test_a_wrong_key_or_address_holds_the_data_and_says_what_to_fix(rig, caplog, answer, words):
    stored = rig.add(spans(4))
    with Receiver(lambda request: answer) as receiver, rig.running(receiver.url) as exporters:
        assert words in check(destinations(receiver.url)[0])
        eventually(lambda: len(receiver.attempts) > 8)
        assert words in rig.problem()
        assert rig.health.destinations["otlp"].backlog == 4
        assert rig.health.destinations["otlp"].last_success_ts is None
        assert {request.path for request in receiver.attempts} == {"/v1/traces"}
        receiver.answer = fixed(answer)
        eventually(lambda: receiver.spans)
        assert exporters.drain()
    assert receiver.span_ids == stored
    assert caplog.text.count(words) == 1
    health = rig.health.destinations["otlp"]
    assert (health.problem, health.backlog) == (None, 0)
    assert health.last_success_ts


def test_a_receiver_that_answers_oddly_is_given_the_data_only_once(rig):
    rig.add(spans(2))
    with Receiver(lambda request: Answer(200, b"thanks")) as receiver, rig.running(receiver.url):
        eventually(lambda: len(receiver.attempts) > 4)
    assert len(receiver.requests) == 1


def test_a_wrong_key_is_said_at_the_start_with_nothing_to_send(rig, receiver, caplog):
    receiver.status = 401
    with rig.running(receiver.url):
        eventually(lambda: "refused the credentials" in caplog.text)
    assert not any(request.has_data for request in receiver.attempts)


def test_a_drain_gives_up_on_a_dead_receiver_and_says_why(rig, closed_port, impatient, caplog):
    rig.add(spans(3))
    assert not rig.drain(closed_port)
    assert "(spans kept for the next run: 3). The cause: cannot connect to" in caplog.text
    assert "connection refused" in check(destinations(closed_port)[0])


def test_a_receiver_that_hangs_holds_up_neither_the_start_nor_another_nor_the_stop(rig, receiver):
    stored, release = rig.add(spans(3)), threading.Event()
    with Receiver(lambda request: release.wait() and None) as hung:
        table = {"name": "hung", "endpoint": hung.url, "timeout_s": 1000}
        exporters = rig.exporters(table, receiver.url)
        exporters.start()
        assert eventually(lambda: receiver.span_ids) == stored
        assert "no answer in 0.05 s" in check(destinations({**table, "timeout_s": 0.05})[0])
        exporters.stop(0.2)
        release.set()
    assert rig.oldest_undelivered() == 1


def test_a_batch_that_is_too_large_is_split(rig):
    stored = rig.add(spans(200))
    with Receiver(lambda request: Answer(413 if len(request.body) > 5000 else 200)) as receiver:
        assert rig.drain(receiver.url)
    assert receiver.span_ids == stored
    assert len(receiver.attempts) < 25


def test_a_backfill_goes_in_large_batches_of_bounded_size(rig, receiver):
    stored = rig.add(spans(300, content={"gen_ai.tool.call.result": "x" * 10_000}))
    assert rig.drain(receiver.url, capture="content")
    assert receiver.span_ids == stored
    assert len(receiver.requests) <= 4
    assert max(len(request.body) for request in receiver.requests) < 1_100_000


@pytest.mark.parametrize("status", [400, 413, 422, 500])
def test_a_span_that_is_always_refused_is_set_aside_and_blocks_nothing(rig, caplog, status):
    stored = rig.add(spans(60))
    refused = [stored[0], stored[30], stored[31], stored[59]]
    with Receiver(refusing(refused, status)) as receiver:
        assert not rig.drain(receiver.url)
        assert receiver.span_ids == [each for each in stored if each not in refused]
        assert rig.health.counts == {"set_aside_spans": 4}
        assert "spans refused and set aside: 4" in caplog.text
        assert rig.oldest_undelivered() is None
        receiver.answer = refusing(refused, 503)
        assert not rig.drain(receiver.url)
        receiver.answer = in_turn()
        assert rig.drain(receiver.url)
        assert rig.drain(receiver.url)
    assert sorted(receiver.span_ids) == stored


def test_a_receiver_that_refuses_every_span_for_a_while_loses_none(rig, monkeypatch):
    monkeypatch.setattr(delivery, "FIRST_RETRY_S", 0.01)
    stored = rig.add(spans(400))
    with Receiver(refusing(stored, 500)) as receiver, rig.running(receiver.url):
        assert "refused the request" in eventually(rig.problem)
        receiver.answer = in_turn()
        eventually(lambda: len(receiver.spans) >= len(stored))
    assert sorted(receiver.span_ids) == stored


@pytest.mark.parametrize("status", [400, 422, 500])
def test_a_receiver_that_refuses_probes_and_single_spans_loses_nothing_else(rig, status):
    refused = ids([span(0), span(3), span(4), span(93)])

    def strict(request):
        return refusing(refused, status)(request) if request.has_data else Answer(status)

    with Receiver(strict) as receiver:
        with rig.running(receiver.url) as exporters:
            eventually(lambda: receiver.attempts)
            assert exporters.drain()
        assert rig.problem() is None
        stored = rig.add(spans(94), findings=[finding()], log_records=[log_record()])
        assert not rig.drain(receiver.url)
    assert receiver.span_ids == [each for each in stored if each not in refused]
    assert len(receiver.logs) == 2
    assert (rig.problem(), rig.health.counts) == (None, {"set_aside_spans": 4})


@pytest.mark.parametrize("count", [1, 40])
def test_a_receiver_that_refuses_everything_shows_as_failing_and_loses_nothing(
    rig, receiver, count
):
    receiver.status = 400
    stored = rig.add(spans(count))
    with rig.running(receiver.url) as exporters:
        assert "refused the request" in eventually(rig.problem)
        assert rig.oldest_undelivered() == 1
        receiver.status = 200
        assert exporters.drain()
    assert rig.oldest_undelivered() is None
    assert sorted(receiver.span_ids) == stored
    assert rig.problem() is None


def test_nothing_is_set_aside_once_a_receiver_refuses_the_probes_that_it_took(rig, receiver):
    with rig.running(receiver.url) as exporters:
        eventually(lambda: receiver.attempts)
        receiver.answer = lambda request: Answer(200 if len(receiver.attempts) == 1 else 500)
        stored = rig.add(spans(4))
        exporters.wake()
        eventually(lambda: len(receiver.attempts) > 12)
        receiver.answer = fixed(Answer(500))
        eventually(lambda: receiver.spans)
        assert exporters.drain()
    assert (receiver.span_ids, rig.health.counts) == (stored, {})


def test_a_record_that_cannot_be_read_or_encoded_costs_only_itself(rig, receiver):
    good = spans(2)
    rig.add([good[0], span(5, trace_id="not hex"), span(6), good[1]])
    with closing(sqlite3.connect(rig.state_dir / DATABASE)) as db, db:
        db.execute("UPDATE spans SET body = x'00ff' WHERE seq = 3")
    assert not rig.drain(receiver.url)
    assert receiver.span_ids == ids(good)
    assert rig.health.counts == {"set_aside_spans": 1, "damaged_records": 1}


@pytest.mark.parametrize("form", ["protobuf", "json"])
def test_partial_success_is_counted_and_never_retried(rig, caplog, form):
    partial = {"rejected_spans": 2, "error_message": "over quota"}
    answer = {
        "protobuf": Answer(
            200, ExportTraceServiceResponse(partial_success=partial).SerializeToString()
        ),
        "json": Answer(
            200, b'{"partialSuccess":{"rejectedSpans":"2","errorMessage":"over quota"}}', JSON
        ),
    }[form]
    stored = rig.add(spans(5))
    with Receiver(in_turn(answer)) as receiver:
        assert not rig.drain(receiver.url)
        assert rig.health.counts == {"rejected_spans": 2}
        assert rig.drain(receiver.url)
    assert receiver.span_ids == stored
    assert "dropped 2 of the spans, for good. (over quota)" in caplog.text


@pytest.mark.parametrize(
    "answer",
    [
        Answer(200, b"\n\x00"),
        Answer(202),
        Answer(200, b"{}", JSON),
        Answer(200, b'{"partialSuccess":{}}', JSON),
    ],
)
def test_each_form_of_success_is_understood(rig, answer):
    rig.add(spans(1))
    with Receiver(lambda request: answer) as receiver:
        assert check(destinations(receiver.url)[0]) is None
        assert not receiver.requests
        assert rig.drain(receiver.url)


def test_no_key_reaches_the_log_or_the_health_even_if_the_receiver_echoes_it(rig, caplog):
    caplog.set_level(logging.DEBUG, "hermes_otel")
    rig.add(spans(1))

    def echo(request):
        return Answer(404, f"no {request.path} {request.headers['x-api-key']}\x1b[2J".encode())

    with Receiver(echo) as receiver:
        url = receiver.url.replace("//", "//me:HIDDEN-1@") + "/?token=HIDDEN-2"
        rig.drain({"endpoint": url, "headers": {"X-Api-Key": "HIDDEN-3"}})
    assert receiver.attempts[0].headers["authorization"] == "Basic bWU6SElEREVOLTE="
    assert "no /v1/traces?token=[key] [key]" in caplog.text
    assert "HIDDEN" not in caplog.text + rig.problem()
    assert "\x1b" not in "".join(caplog.messages)
