"""Hermes saves some messages more than once. These tell the copies from the originals."""
