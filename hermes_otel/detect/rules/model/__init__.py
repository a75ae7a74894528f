"""Rules about model calls and their context."""
