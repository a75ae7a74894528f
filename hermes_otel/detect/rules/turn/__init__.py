"""Rules about how a turn went."""
