"""Rules that read what was said and done in a turn."""
