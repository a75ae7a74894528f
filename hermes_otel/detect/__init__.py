"""Finds silent failures. The rules are in `rules/`; the rest is what runs them."""
