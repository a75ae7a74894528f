"""Langfuse, self-hosted or Cloud: spans as observations, findings as scores."""

from hermes_otel.export.kinds.langfuse.destination import OPTIONS, from_environment, from_table

__all__ = ["OPTIONS", "from_environment", "from_table"]
