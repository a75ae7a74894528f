"""Rules about what all of Hermes stands on: its disk and its settings."""
