"""What every part of the join needs besides the work in hand."""

from collections import Counter

from hermes_otel.hermes.previews import gist
from hermes_otel.model import attributes as names
from hermes_otel.model.lookup import SessionLookup
from hermes_otel.model.prices import Prices
from hermes_otel.model.pseudonyms import Pseudonyms
from hermes_otel.model.span import Attributes

_DIGESTED_CHARS = 200  # as much of a failed result as the log shows


def fingerprint(pseudonyms: Pseudonyms, prompt: str) -> str:
    """Equal for a prompt and its preview in the log, and safe to store."""
    return pseudonyms.of(gist(prompt))


class JoinContext:
    def __init__(
        self,
        *,
        profile: str,
        instance: str,
        id_scope: str,
        lookup: SessionLookup,
        pseudonyms: Pseudonyms,
        prices: Prices,
        with_content: bool,
        with_messages: bool,
        counts: Counter[str],
        open_bytes: dict[object, int],
    ) -> None:
        self.profile, self.lookup, self.pseudonyms = profile, lookup, pseudonyms
        self.with_content, self.counts = with_content, counts
        self.with_messages = with_messages  # of that content, what a model was asked and said
        self.open_bytes = open_bytes  # shared: the text that each profile's open turns hold
        self.prices, self.id_scope = prices, id_scope
        self._attributes: Attributes = {names.INSTANCE: instance, names.PROFILE: profile}

    def attributes_at(self, ts: float) -> Attributes:
        """Those of every span of work that began then."""
        version = self.lookup.hermes_version(ts)
        return self._attributes | {names.VERSION: version} if version else self._attributes

    def fingerprint(self, prompt: str) -> str:
        return fingerprint(self.pseudonyms, prompt)

    def digest(self, result: str) -> str:
        return self.pseudonyms.of(result[:_DIGESTED_CHARS].rstrip())

    def identities(self, chat_id: str, user_id: str = "") -> Attributes:
        """As pseudonyms, and only where they are keyed to last."""
        given = {names.CHAT: chat_id, names.USER: user_id} if self.pseudonyms.public else {}
        return {name: self.pseudonyms.of(value) for name, value in given.items() if value}
