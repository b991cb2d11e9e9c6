"""The picture of the tree in a model's summary."""

from collections.abc import Callable
from itertools import takewhile
from operator import eq
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, TypeAdapter

from app.errors import InvalidInput
from app.messages import tr
from app.ml.model import FrozenModel
from app.plots.figure import Figure
from app.plots.tree import MAX_NODES, Node, tree
from app.plots.variables import Variable
from app.schema import Scalar
from app.services.plots.pictures import Finite, summary_field


class _ListedNode(BaseModel):
    n_rows: int
    prediction: Scalar
    probabilities: list[Finite] = []
    feature: str = ""
    condition: str = ""
    left: int | None = None
    right: int | None = None

    def to_node(self) -> Node:
        purity = max(self.probabilities, default=None)
        if self.left is None or self.right is None:
            return Node(self.n_rows, None, None, purity)
        if self.condition.startswith(lead := f"{self.feature} <= "):
            split = self.feature, "≤", self.condition.removeprefix(lead)
            return Node(self.n_rows, split, (self.left, self.right), purity)
        # `island != Dream`, on the feature `island=Dream`, is easier to read the other way round.
        column = self.feature[: len(list(takewhile(bool, map(eq, self.feature, self.condition))))]
        return Node(self.n_rows, (column, "=", self.feature[len(column) + 1 :]), (self.right, self.left), purity)


_FIRST = BeforeValidator(lambda nodes: nodes[:MAX_NODES] if isinstance(nodes, list) else nodes)
_NODES: TypeAdapter[list[_ListedNode]] = TypeAdapter(Annotated[list[_ListedNode], _FIRST])
_COUNT = TypeAdapter(int)


def tree_figure(model: FrozenModel, as_variable: Callable[[list[object]], Variable]) -> Figure:
    listed, classes = summary_field(model, "tree", _NODES) or [], model.description.classes
    nodes = [each.to_node() for each in listed]
    children = [child for node in nodes for child in sorted(node.children or ())]
    is_tree = children == list(range(1, len(children) + 1)) and len(nodes) == min(len(children) + 1, MAX_NODES)
    is_valid = (each.prediction in classes if classes else isinstance(each.prediction, float) for each in listed)
    if not is_tree or not all(is_valid):
        raise InvalidInput(tr("The model's summary holds no tree that can be read."))
    return tree(nodes, as_variable([each.prediction for each in listed]), summary_field(model, "n_leaves", _COUNT) or 0)
