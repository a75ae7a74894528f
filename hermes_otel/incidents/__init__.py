"""Findings -> incidents: one cause with its repeats and consequences. Nothing here does I/O."""
