"""An array that records what NumPy does to it as ONNX nodes. Heads export by running their own code on it."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin
from onnx import ModelProto, TensorProto, compose, helper, numpy_helper

OPSET, IR = 20, 10
UFUNCS = {
    "add": "Add", "subtract": "Sub", "multiply": "Mul", "divide": "Div", "power": "Pow", "negative": "Neg",
    "matmul": "MatMul", "maximum": "Max", "exp": "Exp", "log": "Log", "sqrt": "Sqrt", "cos": "Cos", "sin": "Sin",
    "bitwise_or": "Or", "greater": "Greater", "greater_equal": "GreaterOrEqual", "less_equal": "LessOrEqual",
    "equal": "Equal",
}  # fmt: skip


class Graph:
    def __init__(self) -> None:
        self.proto = helper.make_graph([], "headstart", [], [])
        self.tables: dict[int, Traced] = {}

    def input(self, name: str, kind: Any, shape: list[Any]) -> "Traced":
        self.proto.input.append(helper.make_tensor_value_info(name, _code(kind), shape))
        return Traced(self, name, kind)

    def output(self, name: str, value: "Traced", shape: list[Any]) -> None:
        self.proto.node.append(helper.make_node("Identity", [value.name], [name]))
        self.proto.output.append(helper.make_tensor_value_info(name, _code(value.dtype), shape))

    def value(self, given: Any, kind: Any = None) -> "Traced":
        if isinstance(given, Traced):
            return given if kind is None else given.astype(kind)
        array, name = np.asarray(given, kind), f"constant{len(self.proto.initializer)}"
        self.proto.initializer.append(numpy_helper.from_array(array, name))
        return Traced(self, name, array.dtype)

    def node(self, operator: str, kind: Any, *inputs: Any, outputs: int = 1, **settings: Any) -> "Traced":
        """Its first output."""
        names = [f"node{len(self.proto.node)}.{at}" for at in range(outputs)]
        self.proto.node.append(helper.make_node(operator, [self.value(e).name for e in inputs], names, **settings))
        return Traced(self, names[0], kind)

    def embed(self, model: ModelProto, inputs: list["Traced"]) -> list["Traced"]:
        """Another graph's outputs. Its annotations are left behind: they name files on this machine."""
        inner = compose.add_prefix(model, f"part{len(self.proto.node)}.", inplace=True).graph
        for given, taken in zip(inputs, inner.input, strict=True):
            self.proto.node.append(helper.make_node("Identity", [given.name], [taken.name]))
        for each in (*inner.node, *inner.initializer):
            each.ClearField("metadata_props")
            each.ClearField("doc_string")
        self.proto.node.extend(inner.node)
        self.proto.initializer.extend(inner.initializer)
        return [Traced(self, each.name, np.float32) for each in inner.output]

    def model(self) -> ModelProto:
        opsets = [helper.make_opsetid("", OPSET)]
        return helper.make_model(self.proto, producer_name="headstart", opset_imports=opsets, ir_version=IR)


def _code(kind: Any) -> TensorProto.DataType:
    return helper.np_dtype_to_tensor_dtype(np.dtype(kind))


class Traced(NDArrayOperatorsMixin):
    """A constant takes the type of the traced array that it meets."""

    def __init__(self, graph: Graph, name: str, dtype: Any) -> None:
        self.graph, self.name, self.dtype = graph, name, np.dtype(dtype)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, out: Any = None) -> "Traced":
        operator, kind = UFUNCS[ufunc.__name__], max(each.dtype for each in inputs if isinstance(each, Traced))
        compares = operator.startswith(("Greater", "Less", "Equal"))
        return self.graph.node(operator, bool if compares else kind, *(self.graph.value(e, kind) for e in inputs))

    def __array_function__(self, function: Callable[..., Any], _: Any, given: Any, options: Any) -> "Traced":
        return getattr(self, f"_{function.__name__}")(*given, **options)

    def astype(self, kind: Any) -> "Traced":
        return self if self.dtype == kind else self.graph.node("Cast", kind, self, to=_code(kind))

    def _reduce(self, operator: str, axis: int, keepdims: bool) -> "Traced":
        return self.graph.node(operator, self.dtype, self, [axis], keepdims=int(keepdims))

    def sum(self, axis: int, keepdims: bool = False) -> "Traced":
        return self._reduce("ReduceSum", axis, keepdims)

    def max(self, axis: int, keepdims: bool = False) -> "Traced":
        return self._reduce("ReduceMax", axis, keepdims)

    def any(self, axis: int, keepdims: bool = False) -> "Traced":
        return self.astype(np.float32).max(axis, keepdims) > 0

    def argmax(self, axis: int, keepdims: bool = False) -> "Traced":
        return self.graph.node("ArgMax", np.int64, self, axis=axis, keepdims=int(keepdims))

    def __getitem__(self, index: tuple[slice, slice]) -> "Traced":
        """A span of columns."""
        start, stop = index[1].start or 0, index[1].stop
        return self.graph.node("Slice", self.dtype, self, [start], [2**31 if stop is None else stop], [1])

    def _norm(self, of: "Traced", axis: int, keepdims: bool) -> "Traced":
        return of._reduce("ReduceL2", axis, keepdims)

    def _hstack(self, parts: list["Traced"]) -> "Traced":
        return self.graph.node("Concat", self.dtype, *parts, axis=1)

    def _where(self, condition: "Traced", chosen: "Traced", other: Any) -> "Traced":
        return self.graph.node("Where", chosen.dtype, condition, chosen, self.graph.value(other, chosen.dtype))

    def look_up(self, table: np.ndarray) -> "Traced":
        """`table[self]`, which NumPy gives an index no say in."""
        if id(table) not in self.graph.tables:
            self.graph.tables[id(table)] = self.graph.value(table, np.float32 if table.dtype.kind == "f" else np.int64)
        constant = self.graph.tables[id(table)]
        return self.graph.node("Gather", constant.dtype, constant, self)

    def _take_along_axis(self, of: "Traced", places: "Traced", axis: int) -> "Traced":
        return self.graph.node("GatherElements", of.dtype, of, places, axis=axis)

    def _sort(self, of: "Traced", axis: int) -> "Traced":
        width = self.graph.node("Shape", np.int64, of, start=axis, end=axis + 1)
        return self.graph.node("TopK", of.dtype, of, width, outputs=2, axis=axis, largest=0)
