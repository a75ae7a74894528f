"""What both sets of dashboards say under a panel's title."""

ONLY_MEASURED = "Latency counts only the calls whose duration Hermes logged."
ONLY_PRICED = "Only what has a known price. Empty means unknown, not free."
WITH_CACHED = "Cached tokens included."
TURN_TIME = "Each moment of a turn counts once: for a tool, a wait, the model, or Hermes itself."
