"""Rules about scheduled jobs."""
