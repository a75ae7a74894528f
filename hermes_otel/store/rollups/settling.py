"""Bring the tokens and cost that are counted here up to Hermes' own totals.

The log has each call's tokens, but it rotates, and it has no side calls and no cost. Hermes' totals
have all of that, but no times. So whatever a total holds beyond what is counted is shared out among
the calls that it covers. Sums are then Hermes' own; only their spread over time is an estimate.
"""

import math
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import accumulate, pairwise
from operator import sub

import msgspec
from msgspec.structs import replace

from hermes_otel.model.usage import MAIN, Charge
from hermes_otel.store.rollups import blocks
from hermes_otel.store.rollups.blocks import Entry, Series
from hermes_otel.store.rollups.ledgers import ANY_MODEL, NO_TOKENS, Ledger, Total
from hermes_otel.store.rollups.sessions import Session, SessionKey, number_of
from hermes_otel.store.rollups.update import Update
from hermes_otel.store.sql import as_json

_SESSIONS_AT_ONCE = 2000
_SLACK_S = 2.0  # between a call's end and the time that Hermes gives its usage
_DUE = f"""
SELECT session_id, coalesce(root_id, session_id) FROM ledgers INDEXED BY due_ledgers
WHERE due AND session_id > ? AND instance = coalesce(?, instance) AND profile = coalesce(?, profile)
ORDER BY session_id LIMIT {_SESSIONS_AT_ONCE}
"""
_CONTINUATIONS = "SELECT session_id FROM ledgers WHERE root_id IN (SELECT value FROM json_each(?))"


class _Call(msgspec.Struct, gc=False):
    session: Session
    series: Series
    entry: Entry


def settle(
    db: sqlite3.Connection,
    owner: tuple[str, str] | None,
    running: Iterable[str | None],
    since_ts: float = math.inf,
) -> list[Charge]:
    """Sessions that are `running` wait, since their totals may be ahead of their spans.

    Returns what was added since `since_ts`.
    """
    added: list[Charge] = []
    after, waiting = "", set[str | None]()
    while due := db.execute(_DUE, (after, *(owner or (None, None)))).fetchall():
        waiting.update(running)
        after, roots = due[-1][0], {root for _, root in due}
        later = db.execute(_CONTINUATIONS, (as_json(list(roots)),))
        update = Update(db, {*roots, *(session_id for (session_id,) in later)})
        # A turn in which compression began a new session has its spans in one of the two, and
        # its usage in both. So such a chain of sessions is settled as one.
        chains: defaultdict[SessionKey, dict[SessionKey, Ledger]] = defaultdict(dict)
        for key, ledger in update.ledgers.items():
            chains[ledger.root_id or key[0], key[1], key[2]][key] = ledger
        ready = [
            chain
            for root, chain in chains.items()
            if owner in (None, root[1:])
            and any(ledger.due for ledger in chain.values())
            and not any(key[0] in waiting for key in chain)
        ]
        if ready:
            calls = _Calls(update, [key for chain in ready for key in chain])
            for chain in ready:
                for task in sorted(
                    {one.task for ledger in chain.values() for one in ledger.totals}
                ):
                    _Settlement(update, chain, task, calls).run()
                for ledger in chain.values():
                    ledger.due = False
            update.save()
            added += _charges(update, since_ts)
    return added


def _charges(update: Update, since_ts: float) -> Iterator[Charge]:
    """A model with a price was charged for by the call, so Hermes' cost is not added."""
    for series, entries in update.entries.items():
        quote = update.quotes.get((series.name, series.detail))
        whose = series.instance, series.profile, series.name
        for entry in (entry for entry in entries if entry[0] >= since_ts):
            used = int(entry[4]), int(entry[5]), int(entry[6])
            if series.measure == "tokens":
                yield Charge(entry[0], *whose, *used, quote.price.cost(*used) if quote else None)
            elif quote is None:
                yield Charge(entry[0], *whose, 0, 0, 0, entry[-1])


class _Calls:
    """Some sessions' answered calls since they were last settled. Read once, and only if needed."""

    def __init__(self, update: Update, keys: list[SessionKey]) -> None:
        self._db = update.db
        self._sessions = {number_of(key): update.sessions[key] for key in keys}
        self._since = min(
            min(update.ledgers[key].settled_ts.values(), default=update.sessions[key].start_ts)
            for key in keys
        )

    def of(self, keys: Iterable[SessionKey], task: str, after_ts: float) -> list[_Call]:
        calls = (call for key in keys for call in self._by_session.get(key, ()))
        found = [call for call in calls if call.series.task == task and call.entry[0] > after_ts]
        return sorted(found, key=lambda call: call.entry)

    @cached_property
    def _by_session(self) -> dict[SessionKey, list[_Call]]:
        calls = defaultdict(list)
        numbers, until = set(self._sessions), max(one.end_ts for one in self._sessions.values())
        for measure in ("tokens", "unlogged"):
            for series, entry in blocks.of_sessions(self._db, measure, numbers, self._since, until):
                session = self._sessions[int(entry[2])]
                calls[session.key].append(_Call(session, series, entry))
        return calls


class _Settlement:
    """Of one task, in one chain of sessions."""

    def __init__(
        self, update: Update, chain: dict[SessionKey, Ledger], task: str, calls: _Calls
    ) -> None:
        self._update, self._chain, self._task, self._calls = update, chain, task, calls
        self._settled_ts = max(one.settled_ts.get(task, -math.inf) for one in chain.values())
        totals = [(key, one) for key in chain for one in chain[key].totals if one.task == task]
        self._totals = [(key, one) for key, one in totals if one.model != ANY_MODEL] or totals

    def run(self) -> None:
        # What the whole chain lacks is the limit, so a call counted under another name or in
        # another of its sessions is not counted again.
        lacking = self._lacking(self._chain, ANY_MODEL, [total for _, total in self._totals])
        # After a fallback and back, one model's time lies within another's. It picks first.
        for key, total in sorted(self._totals, key=lambda one: one[1].last_ts - one[1].first_ts):
            alike = [one for k, one in self._totals if (k, one.model) == (key, total.model)]
            own = [*self._lacking([key], total.model, alike)[:3], math.inf]
            grown = [
                *map(sub, total.tokens, total.settled_tokens),
                (total.usd or 0) - total.settled_usd,
            ]
            more = [max(0, min(limits)) for limits in zip(own, grown, lacking, strict=True)]
            lacking = [was - taken for was, taken in zip(lacking, more, strict=True)]
            *tokens, usd = more
            is_priced = usd > 1e-12 or total.usd == 0
            if any(tokens) or is_priced:
                self._share(self._update.sessions[key], total, tokens, usd if is_priced else None)
            total.settled_calls, total.settled_usd = total.calls, total.usd or 0
            if total.model != ANY_MODEL:  # whose tokens count only once a call goes unlogged
                total.settled_tokens = total.tokens
        reached = max(self._settled_ts, *(total.last_ts for _, total in self._totals))
        for ledger in self._chain.values():
            ledger.settled_ts[self._task] = reached

    def _lacking(self, keys: Iterable[SessionKey], model: str, totals: list[Total]) -> list[float]:
        """Input, cached and output tokens, and dollars."""
        amounts: list[tuple[float, ...]] = [(*one.tokens, one.usd or 0) for one in totals]
        amounts += [
            (*(-used for used in account.tokens), -(account.recorded_usd or 0))
            for key in keys
            for account in self._chain[key].accounts
            if account.task == self._task and model in (ANY_MODEL, account.model)
        ]
        return [sum(column) for column in zip(*amounts, strict=True)]

    @cached_property
    def _unclaimed(self) -> list[_Call]:
        return self._calls.of(self._chain, self._task, self._settled_ts)

    def _claim(self, total: Total) -> list[_Call]:
        claimed: list[_Call] = []
        rest: list[_Call] = []
        for call in self._unclaimed:
            if call.series.measure == "tokens":
                fits = total.model in (ANY_MODEL, call.series.name)
            else:  # the database does not say which model gave an answer
                fits = call.entry[0] >= total.first_ts - _SLACK_S
            (claimed if fits and call.entry[0] <= total.last_ts + _SLACK_S else rest).append(call)
        self._unclaimed = rest
        self._settled_ts = max([self._settled_ts, *(call.entry[0] for call in claimed)])
        return claimed

    def _share(
        self, session: Session, total: Total, tokens: list[float], usd: float | None
    ) -> None:
        claimed = self._claim(total)
        charges = [call for call in claimed if call.series.measure == "tokens"]
        unlogged = [call for call in claimed if call.series.measure == "unlogged"]
        if unlogged and total.model != ANY_MODEL and not total.settled_calls:
            # A fallback takes over in mid-turn, and that turn is its first.
            unlogged[0].entry = (*unlogged[0].entry[:3], self._task == MAIN)
        places = [(_charged_to(total, session, call), 1) for call in unlogged]
        if total.model != ANY_MODEL:
            unseen = total.calls - total.settled_calls - len(claimed)
            places += self._places_of_unseen(session, total, max(unseen, not places))
        if any(tokens) and places:
            weights = [weight for _, weight in places]
            shares = zip(*(_whole_shares(amount, weights) for amount in tokens), strict=True)
            for (place, _), share in zip(places, shares, strict=True):
                place.entry += share
                self._update.charge(place.session, place.series, place.entry)
                charges.append(place)
        if usd is not None and (usd or charges):
            if not charges:  # the cost has come later than its tokens
                charges.append(_stand_in(session, total, total.last_ts))
                charges[0].entry += NO_TOKENS
            self._record(charges, usd)

    def _record(self, charges: list[_Call], usd: float) -> None:
        sizes = [max(1, call.entry[4] + call.entry[6]) for call in charges]
        each = usd / sum(sizes)
        for call, size in zip(charges, sizes, strict=True):
            series = replace(call.series, measure="recorded")
            self._update.charge(call.session, series, (*call.entry, each * size))

    def _places_of_unseen(
        self, session: Session, total: Total, calls: int
    ) -> list[tuple[_Call, int]]:
        """When the calls that are no spans were made, and how many at each time."""
        if not calls:
            return []
        first = [] if total.settled_calls else [total.first_ts]
        if self._task == MAIN:  # its oldest calls are the ones that get lost
            return [(_stand_in(session, total, (*first, total.last_ts)[0]), calls)]
        places = [(ts, 1) for ts in [*first, total.last_ts][-calls:]]
        if between := calls - len(places):  # a side call follows some call of the chat
            since = max(total.first_ts, self._settled_ts)
            chat = [call.entry[0] for call in self._calls.of(self._chain, MAIN, since)]
            chat = [ts for ts in chat if ts < total.last_ts] or [total.last_ts]
            step = math.ceil(len(chat) / between)
            chosen = chat[(step - 1) // 2 :: step]
            places += zip(chosen, _whole_shares(between, [1] * len(chosen)), strict=True)
        return [(_stand_in(session, total, ts), count) for ts, count in places]


def _charged_to(total: Total, session: Session, call: _Call) -> _Call:
    series = replace(call.series, measure="tokens")
    if total.model != ANY_MODEL:
        series = replace(series, name=total.model, detail=total.provider)
    ts, seq, _, turns = call.entry
    return _Call(session, series, (ts, seq, number_of(session.key), turns))


def _stand_in(session: Session, total: Total, ts: float) -> _Call:
    """For a call that is no span. It goes when its session's last span does."""
    series = Series(
        "tokens",
        session.instance,
        session.profile,
        session.model if total.model == ANY_MODEL else total.model,
        total.provider,
        session.version,
        session.job,
        session.platform,
        total.task,
    )
    return _Call(session, series, (ts, session.last_seq, number_of(session.key), 0))


def _whole_shares(amount: float, weights: Sequence[int]) -> list[int]:
    """Whole numbers in proportion to the weights, which add up to the amount."""
    marks = list(accumulate(weights, initial=0))
    cuts = [int(amount) * mark // marks[-1] for mark in marks]
    return [end - start for start, end in pairwise(cuts)]
