"""Attributes and times, put into OTLP's generated classes."""

from collections.abc import Mapping
from typing import TypeAlias

from google.protobuf.internal.containers import RepeatedCompositeFieldContainer
from opentelemetry.proto.common.v1.common_pb2 import AnyValue, KeyValue

_LARGEST_INT = 2**63 - 1

KeyValues: TypeAlias = "RepeatedCompositeFieldContainer[KeyValue]"


def add_attributes(target: KeyValues, attributes: Mapping[str, object]) -> None:
    for key, value in attributes.items():
        set_value(target.add(key=key).value, value)


def set_value(target: AnyValue, value: object) -> None:
    if isinstance(value, bool):
        target.bool_value = value
    elif isinstance(value, int) and -_LARGEST_INT - 1 <= value <= _LARGEST_INT:
        target.int_value = value
    elif isinstance(value, int | float):
        target.double_value = float(value)
    elif isinstance(value, list | tuple):
        target.array_value.SetInParent()
        for item in value:
            set_value(target.array_value.values.add(), item)
    else:
        target.string_value = encodable(str(value))


def encodable(text: str) -> str:
    """Protobuf refuses a lone surrogate."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def nanoseconds(ts: float) -> int:
    # Through microseconds: a float of this size holds nothing finer.
    ns = round(ts * 1e6) * 1000
    return ns if 0 <= ns <= _LARGEST_INT else min(max(ns, 0), _LARGEST_INT)
