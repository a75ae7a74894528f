"""Checks of the set-up. Each says what it found and how to fix it, and none writes."""
