"""Is everything healthy now? `report.current_status` is the one answer."""
