"""One turn as the conversation rules read it. Each view is worked out once, if it is asked for."""

import re
from functools import lru_cache

from hermes_otel.detect.claims.calls import CallEvidence
from hermes_otel.detect.claims.reply import ReplyProse
from hermes_otel.detect.claims.request import Request
from hermes_otel.detect.text.identify import language_of
from hermes_otel.detect.text.lazy import lazy
from hermes_otel.detect.text.prose import edges
from hermes_otel.hermes.messages import visible_reply
from hermes_otel.model.lookup import CannotTellError
from hermes_otel.model.turn import Turn

_REPLY_EDGE_CHARS = 20_000  # so that a reply of any length costs a bounded time
_EARLIER_REQUESTS = 4
_REQUESTS_IN_A_GAME = 30
_FOLLOW_UP_CHARS = 80
_STAGE_DIRECTION = re.compile(r"^(?:\*[^\W\d][^*:\n]{2,200}\*(?!\*)|（[^）\n]{2,60}）) ?\S", re.M)


class Exchange:
    def __init__(self, turn: Turn) -> None:
        self.turn = turn
        self.calls = [CallEvidence(tool) for tool in turn.tools]
        answered = turn.replies and not turn.replies[-1].made_calls
        saved = turn.replies[-1].text if answered else ""
        self.reply = edges(visible_reply(saved), _REPLY_EDGE_CHARS)

    @lazy
    def request(self) -> Request:
        return Request(self.turn.prompt or "", self.reply, of_a_job=self.turn.origin == "cron")

    @lazy
    def prose(self) -> ReplyProse | None:
        """None where no prose rule may fire: nobody asked, or we cannot read the language."""
        turn = self.turn
        if not self.reply or not turn.requested or turn.interrupted:
            return None
        language = language_of(self.reply, self.request.raw)
        return ReplyProse(self.reply, language) if language else None

    @property
    @lru_cache(maxsize=1)  # noqa: B019 - they can take megabytes, so only one turn's are kept
    def earlier_calls(self) -> list[CallEvidence] | None:
        """Those of earlier turns and of subagents; None if they cannot be read. Costs a query."""
        try:
            return [CallEvidence(tool) for tool in self.turn.other_tools()]
        except CannotTellError:
            return None

    @property
    @lru_cache(maxsize=1)  # noqa: B019 - likewise
    def earlier_requests(self) -> list[Request]:
        """The user's last messages, newest first. Costs a query."""
        prompts = self.turn.earlier_prompts()[-_REQUESTS_IN_A_GAME:]
        return [Request(prompt, self.reply) for prompt in reversed(prompts)]

    @lazy
    def in_a_game(self) -> bool:
        """Whether this is role-play, where deeds are make-believe. A file's name is real."""
        if self.calls or self.request.files:
            return False
        acted_out = any(map(_STAGE_DIRECTION.search, (self.request.raw, self.reply)))
        return acted_out or any(one.has("games") for one in (self.request, *self.earlier_requests))

    def follows_up(self, topic: str) -> bool:
        """Whether the request only carries on ("shorter", "go on") one about this topic."""
        request = self.request
        if self.calls or len(request.raw) > _FOLLOW_UP_CHARS or request.names_a_thing:
            return False
        return any(earlier.has(topic) for earlier in self.earlier_requests[:_EARLIER_REQUESTS])
