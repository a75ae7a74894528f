"""Which release of Hermes wrote a database."""

# By the schema of state.db.
_RELEASES = {11: "0.13", 14: "0.16", 22: "0.19", 26: "0.20", 30: "0.21", 31: "0.22"}
OLDEST_TESTED_SCHEMA, NEWEST_TESTED_SCHEMA = 8, max(_RELEASES)


def hermes_release(schema_version: int | None) -> str:
    """Only a guess, since neighbouring releases may share a schema."""
    if schema_version is None:
        return "unknown, since no state.db was read"
    older = [name for schema, name in _RELEASES.items() if schema < schema_version]
    newer = [name for schema, name in _RELEASES.items() if schema > schema_version]
    if schema_version in _RELEASES:
        release = f"about {_RELEASES[schema_version]}"
    elif older and newer:
        release = f"between {older[-1]} and {newer[0]}"
    else:
        release = f"after {older[-1]}" if older else f"before {newer[0]}"
    return f"{release} (database schema {schema_version})"
