"""Attributes and times, put into OTLP's generated classes."""

from collections.abc import Mapping
from typing import Any, TypeAlias

from google.protobuf.internal.containers import RepeatedCompositeFieldContainer
from opentelemetry.proto.common.v1.common_pb2 import AnyValue, KeyValue
from opentelemetry.proto.logs.v1.logs_pb2 import LogRecord
from opentelemetry.proto.trace.v1.trace_pb2 import Span

_LARGEST_INT = 2**63 - 1
_MOST_CACHED = 2048

KeyValues: TypeAlias = "RepeatedCompositeFieldContainer[KeyValue]"


class SerializedAttributes(dict[tuple[Any, ...], bytes]):
    """Most attributes repeat among records, and merging them serialized beats setting them."""

    def __init__(self, owner: type[Span | LogRecord]) -> None:
        self._owner = owner

    def of(self, attributes: Mapping[str, Any]) -> bytes:
        """A message that holds only these."""
        values = list(attributes.values())
        kinds = list(map(type, values))  # or `True` and `1` would share an entry
        while list in kinds:
            place = kinds.index(list)
            values[place], kinds[place] = tuple(values[place]), tuple
        return b"".join(map(self.__getitem__, zip(attributes, values, kinds)))  # noqa: B905 (it is slower)

    def __missing__(self, attribute: tuple[Any, ...]) -> bytes:
        if len(self) >= _MOST_CACHED:
            self.clear()
        message = self._owner()
        set_value(message.attributes.add(key=attribute[0]).value, attribute[1])
        serialized = self[attribute] = message.SerializeToString()
        return serialized


def add_attributes(target: KeyValues, attributes: Mapping[str, object]) -> None:
    for key, value in attributes.items():
        set_value(target.add(key=key).value, value)


def set_value(target: AnyValue, value: object) -> None:
    if isinstance(value, str):
        target.string_value = encodable(value)
    elif isinstance(value, bool):
        target.bool_value = value
    elif isinstance(value, int) and -_LARGEST_INT - 1 <= value <= _LARGEST_INT:
        target.int_value = value
    elif isinstance(value, (int, float)):
        target.double_value = float(value)
    elif isinstance(value, (list, tuple)):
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
