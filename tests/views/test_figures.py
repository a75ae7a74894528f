from hermes_otel.model.prices import Price, Prices
from hermes_otel.views.stats.output import table
from tests.views.made import T0, plain, span, stats

DAY = 86_400
PRICES = Prices({"priced": Price(input=4000, output=10_000)})  # $0.50 an exchange


def exchange(session, *, at=0, total=None, model="large"):
    """A model call, and then in a batch of its own the turn, which has Hermes' running total."""
    shared = {"gen_ai.request.model": model, "hermes.platform": "cli"}
    used = {"gen_ai.usage.input_tokens": 100, "gen_ai.usage.output_tokens": 10}
    call = shared | used
    turn = shared | {"hermes.turn.input_tokens": 100}
    turn |= {} if total is None else {"hermes.session.cost_usd": total}
    return [span("llm", session, at=at, facts=call)], [span("turn", session, at=at, facts=turn)]


def test_only_measured_durations_enter_the_percentiles():
    measured = [span("tool", seconds=n) for n in range(1, 101)]
    guessed = [span("tool", seconds=999, timing=timing) for timing in ("inferred", "unknown")]
    (row,) = found = stats("tool", measured[:30], guessed, measured[30:])
    assert (row["p50_ms"], row["p95_ms"], row["p99_ms"], row["max_ms"]) == (
        50_000,
        95_000,
        99_000,
        100_000,
    )
    assert "2 of 102 calls had no measured duration" in plain(table(found, "tool", 80))[-1]


def test_a_session_costs_its_largest_total_or_else_its_priced_calls_and_unknown_is_not_zero():
    batches = [
        *exchange("total", total=0.25, model="priced"),
        *exchange("total", total=0.75, model="priced"),
        *exchange("priced", model="priced"),
        *exchange("priced", model="priced"),
        *exchange("free", total=0.0),
        *exchange("unknown"),
    ]
    costs = {row["session"]: row["cost_usd"] for row in stats("session", *batches, prices=PRICES)}
    assert costs == {"total": 0.75, "priced": 1.0, "free": 0.0, "unknown": None}
    (row,) = found = stats("platform", *batches, prices=PRICES)
    assert (row["input_tokens"], row["cost_usd"], row["unpriced_sessions"]) == (600, 1.75, 1)
    assert plain(table(found, "platform", 80))[1].endswith("$1.75+")


def test_what_was_spent_earlier_is_not_charged_to_a_later_day():
    """Read afterwards, each turn carries the session's final total."""
    batches = [*exchange("s", total=1.0), *exchange("s", at=3 * DAY, total=1.0)]
    assert [row["cost_usd"] for row in stats("day", *batches)] == [0.5, 0.5]
    (row,) = stats("model", *batches, since_ts=T0 + DAY)
    assert (row["calls"], row["input_tokens"], row["cost_usd"]) == (1, 100, 0.5)


def test_each_run_of_a_job_counts_once_whether_it_had_a_turn_or_a_log():
    job = {"hermes.job.name": "digest"}
    of_job = job | {"hermes.turn.origin": "cron"}
    whole = span("cron", "one", facts=job)
    spans = [
        span("turn", "one", under=whole, facts=of_job),
        whole,
        span("cron", None, facts=job, status="error"),
        span("turn", "two", facts=of_job),
        span("turn", "chat"),
    ]
    assert [(row["job"], row["calls"], row["errors"]) for row in stats("job", spans)] == [
        ("digest", 3, 1)
    ]


def test_a_background_review_is_no_turn():
    review = span("turn", facts={"hermes.background_review": True})
    assert [row["calls"] for row in stats("session", [span("turn"), review])] == [1]
