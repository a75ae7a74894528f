"""Reads prose: sentences, their language, and the verbs in them. It knows nothing of turns."""
