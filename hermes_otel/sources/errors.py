"""What to tell the user about a file that cannot be read."""


def unreadable(path: object, error: OSError) -> str:
    """The cause and the remedy, in one line."""
    remedy = "Run as Hermes' own user." if isinstance(error, PermissionError) else "Check the file."
    return f"cannot read {error.filename or path}: {error.strerror}. {remedy}"
