"""Holds what a reply says against what was asked and what the tools did."""
