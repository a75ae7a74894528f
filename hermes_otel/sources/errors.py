"""What to tell the user about a file that cannot be read."""

from hermes_otel.model.errors import AS_OWNER


def unreadable(path: object, error: OSError) -> str:
    """The cause and the remedy, in one line."""
    remedy = f"{AS_OWNER}." if isinstance(error, PermissionError) else "Check the file."
    return f"cannot read {error.filename or path}: {error.strerror}. {remedy}"
