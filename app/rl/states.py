"""Maps between the labels of a world's states and their rows in the Q table."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence

from app.errors import InvalidInput, listed, shown
from app.messages import tr, trn
from app.rl.fields import Label, Observation


class States:
    labels: Sequence[Label]

    def __len__(self) -> int:
        return len(self.labels)

    def row(self, state: Observation, unseen: dict[Label, int]) -> int:
        """Returns the state's row. A new state is only noted in `unseen`, so that a refused request adds none."""
        raise NotImplementedError

    def add(self, labels: Iterable[Label]) -> None:
        raise NotImplementedError


class NumberedStates(States):
    def __init__(self, count: int) -> None:
        self.labels = range(count)

    def row(self, state: Observation, unseen: dict[Label, int]) -> int:
        if isinstance(state, int) and 0 <= state < len(self):
            return state
        raise InvalidInput(
            tr(
                "Unknown state {state}. This world's states are the numbers 0 to {last}.",
                state=shown(state),
                last=len(self) - 1,
            )
        )


class NamedStates(States):
    labels: list[Label]

    def __init__(self, labels: Iterable[Label] = ()) -> None:
        self.labels = []
        self._rows: dict[Label, int] = {}
        self.add(labels)

    def row(self, state: Observation, unseen: dict[Label, int]) -> int:
        if isinstance(state, list) or state not in self._rows:
            raise InvalidInput(
                tr("Unknown state {state}. Known: {states}.", state=shown(state), states=listed(self.labels))
            )
        return self._rows[state]

    def add(self, labels: Iterable[Label]) -> None:
        for label in labels:
            self._rows[label] = len(self.labels)
            self.labels.append(label)


class OpenStates(NamedStates):
    """States that are added when first seen. With `bins`, a vector is labelled by its bins: "0,3,1"."""

    def __init__(self, bins: list[list[float]] | None) -> None:
        super().__init__()
        self._bins = bins

    def row(self, state: Observation, unseen: dict[Label, int]) -> int:
        label = self._label(state)
        return self._rows[label] if label in self._rows else unseen.setdefault(label, len(self) + len(unseen))

    def _label(self, state: Observation) -> Label:
        if self._bins is None:
            if isinstance(state, list):
                raise InvalidInput(
                    tr("A state is a string or an integer. For vectors, give the environment `ranges` or `bins`.")
                )
            return state
        if isinstance(state, list) and len(state) == len(self._bins):
            return ",".join(str(bisect_right(edges, value)) for edges, value in zip(self._bins, state, strict=True))
        if isinstance(state, str) and state in self._rows:
            return state
        raise InvalidInput(
            trn(
                "With these `bins` a state is a list of {n} number, or one of the Q table's `states`; "
                "{state} is neither.",
                "With these `bins` a state is a list of {n} numbers, or one of the Q table's `states`; "
                "{state} is neither.",
                len(self._bins),
                state=shown(state),
            )
        )
