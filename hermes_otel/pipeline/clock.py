"""The time by which waiting work is judged.

While there is input it is the input's own, so that catching up gives what following live gave.
Once the input falls idle it runs on with the wall clock.
"""

from typing import NamedTuple

# A pause this long shows that we have caught up with the present, not with a slow writer.
_PRESENT_AFTER_S = 20.0
_SLEEP_S = 30.0


class ClockReading(NamedTuple):
    steady: float  # stands still while the machine sleeps
    epoch: float


class InputClock:
    def __init__(self, time: ClockReading) -> None:
        self.input_ts: float | None = None
        self.woke_ts: float | None = None
        self._idle_since = time.steady
        self._skew = time.epoch - time.steady

    def heard(self, input_ts: float | None, time: ClockReading) -> None:
        """There was input, or some is being held back."""
        self.input_ts = self.input_ts if input_ts is None else input_ts
        self._idle_since = time.steady

    def now(self, time: ClockReading) -> float | None:
        """None while nothing says what time it is for the input."""
        skew, self._skew = self._skew, time.epoch - time.steady
        if self._skew - skew > _SLEEP_S:  # Hermes slept too, and needs a moment to speak again
            self.woke_ts, self._idle_since = time.epoch, time.steady
        idle = time.steady - self._idle_since
        if idle >= _PRESENT_AFTER_S:
            return max(time.epoch, (self.input_ts or 0.0) + idle)
        return None if self.input_ts is None else self.input_ts + idle
