"""A session on disk: a snapshot, then a journal entry for each call since.

Both are a line of JSON followed by raw records. A snapshot is the change from an empty table, and adds the request.
"""

from collections.abc import Sequence

import numpy as np
import orjson

from app.errors import StorageFailed
from app.limits import Limits
from app.rl.agent import Agent
from app.rl.fields import Reply
from app.rl.learner import CHANGE_TYPES, Changes
from app.rl.requests import NewSession
from app.rl.session import NO_SIZE_LIMIT, Session

FORMAT = 1


class StoredSession:
    """A session, and how much of it has been written."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self._saved_states = 0
        self._snapshot_bytes = self._journal_bytes = 0

    @property
    def nbytes(self) -> int:
        """Roughly what it takes in memory. A request's objects take several times the bytes of their JSON."""
        session = self.session
        arrays = session.learner.nbytes + session.world.dynamics.outcomes.nbytes + session.world.dynamics.first.nbytes
        return arrays + 4 * (self._snapshot_bytes + self._journal_bytes)

    @property
    def needs_snapshot(self) -> bool:
        """Once the journal has cost as much as a snapshot will, so that snapshots add a fixed share to each step."""
        return self._journal_bytes > max(self._snapshot_bytes, self.session.learner.nbytes)

    def snapshot(self) -> bytes:
        request = self.session.request.model_dump(exclude={"name", "environment"})
        self._saved_states = 0
        data = self._encode({"request": request | {"environment": self.session.environment}}, whole=True)
        self._snapshot_bytes, self._journal_bytes = len(data), 0
        return data

    def journal_entry(self) -> bytes:
        data = self._encode({}, whole=False)
        self._journal_bytes += len(data)
        return data

    @classmethod
    def load(cls, snapshot: bytes, journal: Sequence[bytes], limits: Limits) -> "StoredSession":
        header, changes = _decode(snapshot)
        request = NewSession.model_validate(header["request"])
        stored = cls(Session(request, request.environment.build(NO_SIZE_LIMIT), limits, Agent(initial_q=0.0)))
        stored._apply(header, changes)
        stored._settle(header)
        stored._snapshot_bytes = len(snapshot)
        stored.extend(journal)
        return stored

    def extend(self, journal: Sequence[bytes]) -> None:
        """Applies the entries that follow what is here."""
        for count, entry in enumerate(journal, 1):
            header, changes = _decode(entry)
            self._apply(header, changes)
            self._journal_bytes += len(entry)
            if count == len(journal):
                self._settle(header)

    def _settle(self, last_header: Reply) -> None:
        self.session.set_agent(Agent.model_validate(last_header["agent"]))
        self._saved_states = self.session.learner.n_states

    def _encode(self, header: Reply, whole: bool) -> bytes:
        session, world = self.session, self.session.world
        changes = session.learner.take_changes(whole)
        header |= {
            "format": FORMAT,
            "agent": session.agent.model_dump(),
            "new_states": world.states.labels[self._saved_states :] if world.is_external else [],
            "decisions": session.decisions.take_changes(whole),
            "lengths": [len(changes[name]) for name in CHANGE_TYPES],
        }
        self._saved_states = session.learner.n_states
        return b"".join([orjson.dumps(header), b"\n", *(changes[name].tobytes() for name in CHANGE_TYPES)])

    def _apply(self, header: Reply, changes: Changes) -> None:
        session = self.session
        if labels := header["new_states"]:
            session.world.states.add(labels)
            session.learner.add_states(np.ones((len(labels), len(session.world.actions)), bool), 0.0)
        session.learner.apply(changes)
        session.decisions.apply(header["decisions"])


def _decode(data: bytes) -> tuple[Reply, Changes]:
    offset = data.index(b"\n") + 1
    header = orjson.loads(data[:offset])
    if header["format"] != FORMAT:
        raise StorageFailed(
            f"This session was stored by a newer learnd (format {header['format']}); upgrade to use it."
        )
    changes = {}
    for (name, dtype), length in zip(CHANGE_TYPES.items(), header["lengths"], strict=True):
        changes[name] = np.frombuffer(data, dtype, length, offset)
        offset += changes[name].nbytes
    return header, changes
