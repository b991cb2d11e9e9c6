"""A bandit on disk.

A snapshot is a line of JSON and then arrays in NumPy's format, without pickle. A journal entry is JSON: the events
since the entry before, and the features and the prior if they have changed.
"""

from collections.abc import Sequence
from dataclasses import fields
from io import BytesIO

import numpy as np
import orjson

from app.errors import StorageFailed
from app.limits import Limits
from app.messages import tr
from app.rl.bandit.arms import Arms
from app.rl.bandit.features import Feature, Features
from app.rl.bandit.prior import Prior
from app.rl.bandit.requests import BanditAgent, BanditEnvironment, NewBandit
from app.rl.bandit.session import BanditSession
from app.rl.fields import Reply

FORMAT = 3
MARK = b'{"kind":"bandit"'
"""How a bandit's snapshot begins."""
_LEAST_JOURNAL_BYTES = 2**18

# The attributes that a snapshot holds as they are, by the part of the memory that has them.
_VALUES = {
    "memory": ("spent", "time", "age", "discounted_at", "n_rewarded", "n_defaulted"),
    "ledger": ("prefix", "issued", "closed", "expired", "first"),
    "model": ("n_rewards",),
    "tally": ("width",),
}
_ARRAYS = {"ledger": ("records", "rows"), "model": ("sums",), "tally": ("periods", "logged")}


class StoredBandit:
    def __init__(self, session: BanditSession) -> None:
        self.session = session
        self._saved: tuple[Features | None, Prior | None] = None, None
        self._snapshot_bytes = self._journal_bytes = 0

    @property
    def nbytes(self) -> int:
        memory = self.session.memory
        return (
            memory.model.nbytes + memory.ledger.records.nbytes + memory.ledger.rows.nbytes + memory.tally.periods.nbytes
        )

    @property
    def needs_snapshot(self) -> bool:
        return self.session.needs_snapshot or self._journal_bytes > max(self._snapshot_bytes, _LEAST_JOURNAL_BYTES)

    def snapshot(self) -> bytes:
        session = self.session
        session.memory.ledger.compact()
        session.memory.unsaved, session.needs_snapshot, self._saved = [], False, (None, None)
        header = {
            "kind": "bandit",
            "request": session.request.model_dump(exclude={"name"}),
            "environment": session.environment,
            "agent": session.agent.model_dump(),
            "arms": session.arms.labels,
            "logs": session.logs,
            **{part: {name: getattr(self._part(part), name) for name in names} for part, names in _VALUES.items()},
        }
        data = BytesIO()
        data.write(self._encode(header) + b"\n")
        for part, names in _ARRAYS.items():
            for name in names:
                np.save(data, getattr(self._part(part), name), allow_pickle=False)
        self._snapshot_bytes, self._journal_bytes = data.tell(), 0
        return data.getvalue()

    def journal_entry(self) -> bytes:
        events, self.session.memory.unsaved = self.session.memory.unsaved, []
        data = self._encode({"events": events})
        self._journal_bytes += len(data)
        return data

    @classmethod
    def load(cls, snapshot: bytes, journal: Sequence[bytes], limits: Limits) -> "StoredBandit":
        data = BytesIO(snapshot)
        header = _decode(data.readline())
        stored = cls(session := BanditSession(NewBandit.model_validate(header["request"]), limits))
        settings = BanditEnvironment.model_validate(header["environment"])
        session.configure(settings, Arms(header["arms"], settings))
        session.agent, session.logs = BanditAgent.model_validate(header["agent"]), header["logs"]
        stored._apply(header)
        for part, names in _VALUES.items():
            for name in names:
                setattr(stored._part(part), name, header[part][name])
        for part, names in _ARRAYS.items():
            for name in names:
                setattr(stored._part(part), name, np.load(data, allow_pickle=False))
        session.needs_snapshot, stored._snapshot_bytes = False, len(snapshot)
        stored.extend(journal)
        return stored

    def extend(self, journal: Sequence[bytes]) -> None:
        for data in journal:
            self._apply(entry := _decode(data))
            for event in entry["events"]:
                self.session.memory.apply(*event)
            self._journal_bytes += len(data)

    def _part(self, name: str) -> object:
        return getattr(self.session.memory, name, self.session.memory)

    def _encode(self, entry: Reply) -> bytes:
        model = self.session.memory.model
        entry |= {"format": FORMAT, "prices": self.session.memory.prices}
        if model.features is not self._saved[0]:
            entry["features"] = model.features.by_name
        if model.prior is not self._saved[1]:
            entry["prior"] = model.prior
        self._saved = model.features, model.prior
        return orjson.dumps(entry, option=orjson.OPT_SERIALIZE_NUMPY)

    def _apply(self, entry: Reply) -> None:
        model = self.session.memory.model
        self.session.memory.prices = np.array(entry["prices"], float)
        if "features" in entry:
            model.set_features(Features({name: Feature(**given) for name, given in entry["features"].items()}))
        if "prior" in entry:
            given = (entry["prior"][field.name] for field in fields(Prior))
            model.prior = Prior(*(np.array(each) if isinstance(each, list) else each for each in given))  # type: ignore[arg-type]
        self._saved = model.features, model.prior


def _decode(data: bytes) -> Reply:
    entry: Reply = orjson.loads(data)
    if entry["format"] > FORMAT:
        raise StorageFailed(
            tr(
                "This session was stored by a newer learnd (format {format}); upgrade to use it.",
                format=entry["format"],
            )
        )
    return entry
