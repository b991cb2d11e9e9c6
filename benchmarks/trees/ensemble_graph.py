"""Writes the members of a two-class ensemble as one ONNX graph. Each takes its own matrix, already encoded."""

from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

Arrays = dict[str, Any]


class Graph:
    def __init__(self) -> None:
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def __call__(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        """Adds a node and returns its output's name. An input is such a name, or a constant."""
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        self.nodes.append(helper.make_node(operator, names, [output := f"node{len(self.nodes)}"], **attributes))
        return output

    def _constant(self, value: Any) -> str:
        array = np.asarray(value)
        array = array.astype(np.float32) if array.dtype.kind == "f" else array
        self.constants.append(numpy_helper.from_array(array, name := f"constant{len(self.constants)}"))
        return name


def _trees(node: Graph, x: str, form: Arrays) -> str:
    columns, roots, left = (np.array(form[name]) for name in ("columns", "roots", "left"))
    tree = np.searchsorted(roots, np.arange(len(columns)), "right") - 1
    number, is_leaf = np.arange(len(columns)) - roots[tree], columns < 0
    return node(
        "TreeEnsembleRegressor",
        x,
        domain="ai.onnx.ml",
        n_targets=1,
        base_values=form["bias"],
        nodes_treeids=tree,
        nodes_nodeids=number,
        nodes_featureids=columns.clip(0),
        nodes_values=form["thresholds"],
        nodes_modes=np.where(is_leaf, "LEAF", "BRANCH_LEQ").tolist(),
        nodes_truenodeids=np.where(is_leaf, 0, left - roots[tree]),
        nodes_falsenodeids=np.where(is_leaf, 0, form["right"] - roots[tree]),
        target_treeids=tree[is_leaf],
        target_nodeids=number[is_leaf],
        target_ids=[0] * is_leaf.sum(),
        target_weights=(np.array(form["leaves"])[left[is_leaf], 0] / form["divisor"]).tolist(),
    )


def _additive(node: Graph, x: str, form: Arrays) -> str:
    """Each stretch between two knots is a ramp from 0 to 1, times the rise along it."""
    starts, knots, heights = (np.array(form[name]) for name in ("starts", "knots", "heights"))
    lower = np.delete(np.arange(len(knots)), starts[1:] - 1)
    widths, columns = knots[lower + 1] - knots[lower], np.searchsorted(starts, lower, "right") - 1
    slopes = np.eye(len(starts) - 1)[:, columns] / widths
    ramps = node("Clip", node("Gemm", x, slopes, -knots[lower] / widths), 0.0, 1.0)
    return node("Gemm", ramps, heights[lower + 1] - heights[lower], form["bias"] + heights[starts[:-1]].sum(axis=0))


def _linear(node: Graph, x: str, form: Arrays) -> str:
    return node("Gemm", x, form["weights"], form["bias"])


def _radial(node: Graph, x: str, form: Arrays) -> str:
    points, centres = _additive(node, x, form["coordinates"]), np.array(form["centres"])
    across = node("Gemm", points, -2 * centres.T, (centres**2).sum(axis=1))
    distances = node("Sqrt", node("Relu", node("Add", across, node("ReduceSumSquare", points, axes=[1]))))
    return _linear(node, node("Mul", node("Add", distances, 1.0), node("Exp", node("Neg", distances))), form["linear"])


_SCORES = {"trees": _trees, "additive": _additive, "linear": _linear, "radial": _radial}


def converted(members: list[Arrays]) -> Any:
    """The inputs are `x0`, `x1` and so on, and the output is both classes' probabilities."""
    node, parts, inputs = Graph(), [], []
    for index, member in enumerate(members):
        inputs.append(helper.make_tensor_value_info(f"x{index}", onnx.TensorProto.FLOAT, [None, None]))
        scores = _SCORES[member["form"]["kind"]](node, f"x{index}", member["form"])
        parts.append(node("Mul", node("Sigmoid", scores), member["weight"]))
    both = node("Gemm", node("Sum", *parts), [[-1.0, 1.0]], [1.0, 0.0])
    output = helper.make_tensor_value_info(both, onnx.TensorProto.FLOAT, [None, 2])
    graph = helper.make_graph(node.nodes, "ensemble", inputs, [output], node.constants)
    return helper.make_model_gen_version(
        graph, opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid("ai.onnx.ml", 3)]
    )
