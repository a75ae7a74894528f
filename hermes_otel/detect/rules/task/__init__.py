"""Rules about the kanban board."""
