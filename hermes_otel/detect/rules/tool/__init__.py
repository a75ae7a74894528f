"""Rules about tools, across turns and sessions."""
