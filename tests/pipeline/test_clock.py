from hermes_otel.pipeline.clock import ClockReading, InputClock


def test_time_is_the_inputs_own_until_the_input_has_been_idle_for_a_while():
    clock = InputClock(ClockReading(0, 9000))
    assert clock.now(ClockReading(1, 9001)) is None
    clock.heard(100, ClockReading(1, 9001))
    assert clock.now(ClockReading(4, 9004)) == 103
    assert clock.now(ClockReading(30, 9030)) == 9030


def test_after_sleep_hermes_is_given_a_moment_before_its_silence_counts():
    clock = InputClock(ClockReading(0, 100))
    clock.heard(100, ClockReading(0, 100))
    assert clock.now(ClockReading(60, 160)) == 160
    assert clock.now(ClockReading(61, 30_000)) == 100
    assert clock.woke_ts == 30_000
