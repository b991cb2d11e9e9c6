"""The decisions of `act` that still wait for their reward."""

import secrets
from collections import OrderedDict
from typing import Any, NamedTuple

from app.errors import Conflict, InvalidInput, LearndError, shown
from app.messages import tr
from app.rl.fields import Reply


class Decision(NamedTuple):
    state: Any
    """A row of a table, or a vector."""
    action: int
    explored: bool


class Decisions:
    """The pending decisions. They are numbered in order, so a closed one is recognised without being kept."""

    def __init__(self) -> None:
        # Tells this session's ids from those of another, or from its own before a reset with `forget`.
        self._prefix = secrets.token_hex(4)
        self._issued = 0
        self._last_expired = 0
        self._pending: OrderedDict[int, Decision] = OrderedDict()
        self._unsaved: dict[int, Decision | None] = {}

    def __len__(self) -> int:
        return len(self._pending)

    def open(self, decision: Decision, most_pending: int) -> str:
        self._issued += 1
        self._pending[self._issued] = self._unsaved[self._issued] = decision
        while len(self._pending) > most_pending:
            self._last_expired = next(iter(self._pending))
            self.close(self._last_expired)
        return f"{self._prefix}-{self._issued}"

    def find(self, decision_id: str) -> tuple[int, Decision]:
        number = number_of(decision_id, self._prefix)
        if number not in self._pending:
            raise not_pending(decision_id, number, self._issued, self._last_expired)
        return number, self._pending[number]

    def close(self, number: int) -> None:
        del self._pending[number]
        self._unsaved[number] = None

    def take_changes(self, whole: bool) -> Reply:
        changes = self._pending if whole else self._unsaved
        rows = [[number, *(decision or ())] for number, decision in changes.items()]
        self._unsaved = {}
        return {"prefix": self._prefix, "issued": self._issued, "last_expired": self._last_expired, "rows": rows}

    def apply(self, changes: Reply) -> None:
        self._prefix, self._issued, self._last_expired = changes["prefix"], changes["issued"], changes["last_expired"]
        for number, *decision in changes["rows"]:
            if decision:
                self._pending[number] = Decision(*decision)
            else:
                self._pending.pop(number, None)


def number_of(decision_id: str, prefix: str) -> int:
    """Returns the number in a decision's id, or 0 if the id is not of the session with this prefix."""
    given, _, digits = decision_id.partition("-")
    return int(digits) if given == prefix and digits.isdecimal() else 0


def not_pending(decision_id: str, number: int, issued: int, last_expired: int) -> LearndError:
    """Returns the refusal of a reward for a decision that waits for none."""
    if not 0 < number <= issued:
        detail = tr(
            "This session made no decision {id}. Send the `decision_id` that `act` gave.", id=shown(decision_id)
        )
        return InvalidInput(detail, code="unknown_decision")
    if number <= last_expired:
        return Conflict(
            tr(
                "Decision {id} was rewarded or has expired: only the newest max_rl_pending_decisions "
                "wait for a reward. A late reward can be sent with `state` and `action`.",
                id=shown(decision_id),
            ),
            code="decision_expired",
        )
    return Conflict(tr("Decision {id} has already been rewarded.", id=shown(decision_id)), code="decision_rewarded")
