"""Bytes and rows from another program's files. Read-only, and free of Hermes' names and formats."""
