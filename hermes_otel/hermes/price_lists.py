"""The price lists that Hermes caches in its home: OpenRouter's, and that of models.dev."""

import math
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Raw, Struct

from hermes_otel.model.prices import Price

_OPENROUTER = "cache/openrouter_model_metadata.json"
_MODELS_DEV = "models_dev_cache.json"
_RECHECK_S = 60.0

# Where models.dev has another name for a provider. Subscriptions, such as `openai-codex`, are
# left out: they are not billed by the token.
_LISTED_AS = {
    "ai-gateway": "vercel",
    "fireworks": "fireworks-ai",
    "gemini": "google",
    "kilocode": "kilo",
    "meta-ai": "meta",
    "novita": "novita-ai",
    "openai-api": "openai",
    "opencode-zen": "opencode",
}


class _Provider(Struct):
    models: dict[str, Raw] = {}


class _ModelsDevCost(Struct):
    input: float
    output: float
    cache_read: float | None = None


class _ModelsDevModel(Struct):
    cost: _ModelsDevCost  # dollars per million tokens


class _OpenRouterCost(Struct):
    prompt: float
    completion: float
    input_cache_read: float | None = None


class _OpenRouterModel(Struct):
    pricing: _OpenRouterCost  # dollars per token, written as strings


class CachedPriceLists:
    """A price holds only for its own provider: a local model may share a hosted one's name."""

    def __init__(self, homes: Callable[[], Iterable[Path]]) -> None:
        self._homes = homes
        self._files: dict[Path, float] = {}  # with the time at which each was written
        self._recheck_at = 0.0
        self._found: dict[tuple[str, str], Price | None] = {}  # the lists are megabytes long

    def price(self, model: str, provider: str) -> Price | None:
        if time.monotonic() >= self._recheck_at:
            self._look_for_changes()
        if (model, provider) not in self._found:
            prices = (_read(path, model, provider) for path in self._files)
            self._found[model, provider] = next(filter(None, prices), None)
        return self._found[model, provider]

    def _look_for_changes(self) -> None:
        files: dict[Path, float] = {}
        with suppress(OSError):
            for path in [h / name for name in (_OPENROUTER, _MODELS_DEV) for h in self._homes()]:
                with suppress(OSError):
                    files[path] = path.stat().st_mtime
        if files != self._files:
            self._files, self._found = files, {}
        self._recheck_at = time.monotonic() + _RECHECK_S


def _read(path: Path, model: str, provider: str) -> Price | None:
    decode = msgspec.json.decode
    try:
        if path.name == _MODELS_DEV:
            listed = decode(path.read_bytes(), type=dict[str, Raw])
            models = decode(listed[_LISTED_AS.get(provider, provider)], type=_Provider).models
            cost = decode(models[model], type=_ModelsDevModel).cost
            return _checked(cost.input, cost.output, cost.cache_read, 1)
        if provider == "openrouter":
            entry = decode(path.read_bytes(), type=dict[str, Raw])[model]
            each = decode(entry, type=_OpenRouterModel, strict=False).pricing
            return _checked(each.prompt, each.completion, each.input_cache_read, 1e6)
    except (OSError, ValueError, KeyError, RecursionError, msgspec.DecodeError):
        pass  # not listed, or half written: the price is unknown
    return None


def _checked(fresh: float, output: float, cached: float | None, scale: float) -> Price | None:
    """OpenRouter gives -1 where the price varies."""
    if not all(0 <= amount < math.inf for amount in (fresh, output, cached or 0)):
        return None
    return Price(fresh * scale, output * scale, None if cached is None else cached * scale)
