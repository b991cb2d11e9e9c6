"""A session on disk: a snapshot, then a journal entry for each call since.

Both are a line of JSON followed by raw records. A snapshot is the change from an empty table, and adds the request.
Since format 2, the snapshot of a Gymnasium session ends with the world's transition table. Since format 3, a cell's
last byte is `continued`; before, it was padding. A session on tiles adds its `position` to each header.
"""

from collections.abc import Sequence

import numpy as np
import orjson

from app.errors import StorageFailed
from app.limits import Limits
from app.messages import tr
from app.rl.agent import Agent
from app.rl.environments.control import CONTROL_WORLDS
from app.rl.environments.toy_text import GymnasiumEnvironment
from app.rl.factory import session_in
from app.rl.fields import Reply
from app.rl.learner import CHANGE_TYPES, Changes
from app.rl.requests import NewSession
from app.rl.session import Session
from app.rl.stored_world import decode_world, encode_world, world_of_format_1
from app.rl.world import NO_SIZE_LIMIT, World

FORMAT = 3


class StoredSession:
    """A session, and how much of it has been written."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self._saved_states = 0
        self._snapshot_bytes = self._journal_bytes = 0

    @property
    def nbytes(self) -> int:
        """The approximate size in memory. A request's objects take several times the bytes of their JSON."""
        session = self.session
        arrays = session.learner.nbytes + session.world.dynamics.outcomes.nbytes + session.world.dynamics.first.nbytes
        return arrays + 4 * (self._snapshot_bytes + self._journal_bytes)

    @property
    def needs_snapshot(self) -> bool:
        """Whether the journal has outgrown a snapshot. This keeps the average cost of saving a step constant."""
        return self._journal_bytes > max(self._snapshot_bytes, self.session.learner.nbytes)

    def snapshot(self) -> bytes:
        request = self.session.request.model_dump(exclude={"name", "environment"})
        header, table = {"request": request | {"environment": self.session.environment}}, b""
        if _has_gymnasium_table(self.session.request):
            header["world"], table = encode_world(self.session.world)
        self._saved_states = 0
        data = self._encode(header, whole=True) + table
        self._snapshot_bytes, self._journal_bytes = len(data), 0
        return data

    def journal_entry(self) -> bytes:
        data = self._encode({}, whole=False)
        self._journal_bytes += len(data)
        return data

    @classmethod
    def load(cls, snapshot: bytes, journal: Sequence[bytes], limits: Limits) -> "StoredSession":
        header, changes, table = _decode(snapshot)
        request = NewSession.model_validate(header["request"])
        stored = cls(session_in(request, _world(request, header, table), limits, Agent(initial_q=0.0)))
        stored._apply(header, changes)
        stored._finish_loading(header)
        stored._snapshot_bytes = len(snapshot)
        stored.extend(journal)
        return stored

    def extend(self, journal: Sequence[bytes]) -> None:
        """Applies journal entries that are newer than the loaded session."""
        for count, entry in enumerate(journal, 1):
            header, changes, _ = _decode(entry)
            self._apply(header, changes)
            self._journal_bytes += len(entry)
            if count == len(journal):
                self._finish_loading(header)

    def _finish_loading(self, last_header: Reply) -> None:
        self.session.set_agent(Agent.model_validate(last_header["agent"]))
        self.session.restore(last_header.get("position", {}))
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
        if position := session.position():
            header["position"] = position
        self._saved_states = session.learner.n_states
        return b"".join([orjson.dumps(header), b"\n", *(changes[name].tobytes() for name in CHANGE_TYPES)])

    def _apply(self, header: Reply, changes: Changes) -> None:
        session = self.session
        if labels := header["new_states"]:
            session.world.states.add(labels)
            session.learner.add_states(np.ones((len(labels), len(session.world.actions)), bool), 0.0)
        session.learner.apply(changes)
        session.decisions.apply(header["decisions"])


def migrated_snapshot(snapshot: bytes) -> bytes:
    """Adds the table to a Gymnasium session's snapshot of format 1, and returns any other as it is.

    The session's journal still applies to the result.
    """
    header, _, _ = _decode(snapshot)
    environment = NewSession.model_validate(header["request"]).environment
    if header["format"] > 1 or not isinstance(environment, GymnasiumEnvironment):
        return snapshot
    fields, table = encode_world(world_of_format_1(environment))
    return orjson.dumps(header | {"format": 2, "world": fields}) + snapshot[snapshot.index(b"\n") :] + table


def _has_gymnasium_table(request: NewSession) -> bool:
    return isinstance(request.environment, GymnasiumEnvironment) and request.environment.id not in CONTROL_WORLDS


def _world(request: NewSession, header: Reply, table: bytes) -> World:
    if isinstance(request.environment, GymnasiumEnvironment) and header["format"] == 1:
        return world_of_format_1(request.environment)
    return decode_world(header["world"], table) if "world" in header else request.environment.build(NO_SIZE_LIMIT)


def _decode(data: bytes) -> tuple[Reply, Changes, bytes]:
    """Returns the header, the records, and the bytes that follow them."""
    offset = data.index(b"\n") + 1
    header = orjson.loads(data[:offset])
    if header["format"] > FORMAT:
        raise StorageFailed(
            tr(
                "This session was stored by a newer learnd (format {format}); upgrade to use it.",
                format=header["format"],
            )
        )
    changes = {}
    for (name, dtype), length in zip(CHANGE_TYPES.items(), header["lengths"], strict=True):
        changes[name] = np.frombuffer(data, dtype, length, offset)
        offset += changes[name].nbytes
    if header["format"] < 3:
        changes["cells"] = changes["cells"].copy()
        changes["cells"]["continued"] = False
    return header, changes, data[offset:]
