"""The result of one check."""

from typing import Literal, Self

from msgspec import Struct

from hermes_otel.model.errors import InputError

SetupStatus = Literal["ok", "warn", "fail"]


class UnknownShape(Struct, frozen=True):
    """Log lines that the catalogue does not list, with their values removed."""

    shape: str
    logger: str
    level: str
    resembles: str | None  # the kind of line that it may be a new form of
    count: int


class SetupCheck(Struct, frozen=True):
    name: str
    status: SetupStatus
    found: str
    remedy: str | None = None
    unusable: bool = False  # `run` would refuse it as bad input
    unknown_shapes: list[UnknownShape] | None = None

    @classmethod
    def failed(cls, name: str, problem: str | Exception) -> Self:
        """From one of the product's messages, which give the cause and then the remedy."""
        cause, _, remedy = str(problem).partition(". ")
        if not remedy and ": " in cause:
            cause, _, remedy = cause.rpartition(": ")
        unusable = isinstance(problem, InputError)
        return cls(name, "fail", cause.removesuffix("."), remedy or None, unusable)


class Section(Struct, frozen=True):
    subject: str
    checks: list[SetupCheck]


def exit_status(sections: list[Section]) -> int:
    failed = [check for section in sections for check in section.checks if check.status == "fail"]
    return max((2 if check.unusable else 1 for check in failed), default=0)
