"""What a model's tokens cost, and who says so."""

from collections.abc import Mapping
from fnmatch import fnmatchcase
from typing import Annotated, Literal, NamedTuple, Protocol, TypeAlias

from msgspec import Meta, Struct

# In order of precedence: the cost that Hermes recorded, the `prices` setting, Hermes' price list.
CostSource: TypeAlias = Literal["hermes", "settings", "price_list"]
_Dollars = Annotated[float, Meta(ge=0)]


class Price(Struct, frozen=True):
    """US dollars per million tokens."""

    input: _Dollars
    output: _Dollars
    cached_input: _Dollars | None = None  # as `input` if not given

    def cost(self, input_tokens: int, cached_tokens: int, output_tokens: int) -> float:
        cached_price = self.input if self.cached_input is None else self.cached_input
        fresh = max(0, input_tokens - cached_tokens) * self.input
        return round((fresh + cached_tokens * cached_price + output_tokens * self.output) / 1e6, 9)

    def saving(self, cached_tokens: int) -> float | None:
        """What these tokens would have cost more without the cache."""
        if self.cached_input is None:
            return None
        return cached_tokens * (self.input - self.cached_input) / 1e6


class Quote(NamedTuple):
    """A price, and where it came from."""

    price: Price
    source: CostSource


class PriceList(Protocol):
    def price(self, model: str, provider: str) -> Price | None: ...


class Prices:
    def __init__(self, configured: Mapping[str, Price], listed: PriceList | None = None) -> None:
        """A key of `configured` is a model's name or a pattern. The longest match wins."""
        self._configured, self._listed = configured, listed

    def quote(self, model: str, provider: str) -> Quote | None:
        if configured := self._configured:
            if model in configured:
                return Quote(configured[model], "settings")
            if patterns := [pattern for pattern in configured if fnmatchcase(model, pattern)]:
                return Quote(configured[max(patterns, key=len)], "settings")
        price = self._listed.price(model, provider) if self._listed else None
        return Quote(price, "price_list") if price else None
