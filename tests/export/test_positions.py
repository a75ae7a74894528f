"""Which records a destination is sent, over many starts. None is ever sent twice."""

import random
import time

import pytest

from hermes_otel.store import served
from tests.export.rig import DAY, HOUR, ids, span, spans
from tests.support.command import eventually
from tests.support.receiver import Answer, Receiver


def test_a_first_start_exports_a_day_and_a_backfill_exports_the_rest(rig, receiver):
    old, recent = rig.add(spans(3, age=2 * DAY)), rig.add(spans(3, 3, age=HOUR))
    old += rig.add(spans(3, 6, age=3 * DAY))
    assert rig.drain(receiver.url)
    assert receiver.span_ids == recent
    for _ in range(2):
        assert rig.drain(receiver.url, backfill=True)
        assert receiver.span_ids == recent + old


def test_a_backfill_tests_its_receiver_at_once_and_delivers_at_its_end(rig, receiver):
    stored = rig.add(spans(3))
    with rig.running(receiver.url, backfill=True) as exporters:
        eventually(lambda: receiver.attempts)
        exporters.wake()
        time.sleep(0.2)
        assert receiver.span_ids == []
        assert exporters.drain()
    assert receiver.span_ids == stored


def test_since_sets_the_first_start_and_can_only_reach_further_back_later(rig, receiver):
    five_hours, two_hours = rig.add([span(0, age=5 * HOUR)]), rig.add([span(1, age=2 * HOUR)])
    rig.drain(receiver.url, since_ts=time.time() - 3 * HOUR)
    rig.drain(receiver.url)
    assert receiver.span_ids == two_hours
    while_down = rig.add([span(2, age=HOUR)])
    rig.drain(receiver.url, since_ts=time.time() - 60)
    assert receiver.span_ids == two_hours + while_down
    rig.drain(receiver.url, since_ts=time.time() - 6 * HOUR)
    assert receiver.span_ids == two_hours + while_down + five_hours


@pytest.mark.parametrize("seed", range(5))
def test_any_run_of_starts_and_outages_ends_with_each_span_sent_once(rig, seed, monkeypatch):
    monkeypatch.setattr("hermes_otel.store.outbox.BATCH_BYTES", 1000)
    dice, stored, allowance = random.Random(seed), [], [0]

    def answer(request):
        allowance[0] -= 1
        return Answer(200 if allowance[0] >= 0 else 401)

    with Receiver(answer) as receiver:
        for _ in range(10):
            ages = [dice.uniform(0, 5 * DAY) for _ in range(dice.randrange(15))]
            stored += rig.add([span(len(stored) + n, age=age) for n, age in enumerate(ages)])
            allowance[0] = dice.randrange(6)
            since_ts = dice.choice([None, None, time.time() - dice.uniform(0, 4 * DAY)])
            rig.drain(receiver.url, since_ts=since_ts, backfill=dice.random() < 0.3)
        allowance[0] = 10_000
        assert rig.drain(receiver.url, backfill=True)
        assert sorted(receiver.span_ids) == stored


def test_a_new_span_leaves_as_soon_as_the_exporters_are_woken(rig, receiver):
    with rig.running(receiver.url) as exporters:
        eventually(lambda: receiver.attempts)
        stored = rig.add(spans(1))
        exporters.wake()
        assert eventually(lambda: receiver.span_ids) == stored


def test_stopping_delivers_what_is_stored(rig, receiver):
    with rig.running(receiver.url):
        stored = rig.add(spans(5))
    assert receiver.span_ids == stored


def test_each_destination_has_its_own_position(rig, receiver):
    with Receiver() as later:
        stored = rig.add(spans(2))
        rig.drain(receiver.url)
        stored += rig.add(spans(2, 2))
        rig.drain(receiver.url, {"name": "later", "endpoint": later.url})
        assert receiver.span_ids == later.span_ids == stored


def test_a_new_address_carries_on_from_the_old_one_and_says_so(rig, receiver, caplog):
    rig.add(spans(2))
    rig.drain(receiver.url)
    new = rig.add(spans(2, 2))
    with Receiver() as moved:
        rig.drain(moved.url)
        assert moved.span_ids == new
    assert caplog.text.count(f"its address was {receiver.url}") == 1


def test_retention_is_told_what_configured_destinations_still_need(rig, receiver):
    rig.add(spans(2, age=2 * DAY) + spans(2, 2))
    assert rig.oldest_undelivered() is None
    receiver.status = 401
    rig.drain(receiver.url)
    assert rig.oldest_undelivered() == 3
    rig.drain()
    assert rig.oldest_undelivered() is None
    receiver.status = 200
    rig.drain(receiver.url)
    assert rig.oldest_undelivered() is None
    assert len(receiver.spans) == 2


def test_a_rebuilt_store_sends_nothing_twice_and_still_sends_what_was_missing(rig, receiver):
    passed_over = spans(2, age=3 * DAY)
    sent = spans(2, 2, age=20 * HOUR) + spans(2, 4, age=60)
    unsent = spans(2, 6, age=10 * HOUR) + spans(2, 8, age=59)
    rig.add(passed_over + sent)
    rig.drain(receiver.url)
    for _ in range(2):
        rig.rebuild()
        rig.add(passed_over + unsent + sent)
        assert rig.drain(receiver.url)
        assert receiver.span_ids == ids(sent + unsent)
    assert rig.drain(receiver.url, backfill=True)
    assert receiver.span_ids == ids(sent + unsent + passed_over)


def test_a_damaged_file_of_served_times_does_no_harm_while_the_store_is_sound(rig, receiver):
    stored = rig.add(spans(2))
    rig.drain(receiver.url)
    (rig.state_dir / "served/otlp.spans.json").write_bytes(b"\0\0")
    assert rig.drain(receiver.url)
    assert receiver.span_ids == stored


def test_the_served_times_stay_few_and_cover_all_that_was_sent():
    dice, record, times = random.Random(1), served.Served(0), []
    for _ in range(50):
        batch = [dice.uniform(0, 400 * DAY) for _ in range(dice.randrange(1, 20))]
        record.add(batch)
        times += batch
    assert len(record.stretches) == served.MOST_STRETCHES
    assert all(any(start <= ts <= end for start, end in record.stretches) for ts in times)


def test_nothing_more_leaves_while_the_position_cannot_be_saved(rig, receiver):
    obstacle = rig.state_dir / "served/otlp.spans.new"
    with rig.running(receiver.url) as exporters:
        eventually(lambda: receiver.attempts)
        obstacle.mkdir()
        first = rig.add(spans(2))
        exporters.wake()
        assert "cannot use the store" in eventually(rig.problem)
        second = rig.add(spans(2, 2))
        for _ in range(5):
            exporters.wake()
            time.sleep(0.02)
        assert receiver.span_ids == first
        obstacle.rmdir()
        eventually(lambda: exporters.wake() or not rig.problem())
    assert receiver.span_ids == first + second
