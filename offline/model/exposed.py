"""Tensors inside a graph that have names. The file keeps its single output; they become outputs when it is opened."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING

import numpy as np

from offline.core import contract
from offline.market.graph_input import graph_bars
from offline.market.market import Market
from offline.model.folder import Model
from offline.model.runtime import CHUNK_BARS, every_position, open_session
from offline.tester.replay import core_count

if TYPE_CHECKING:
    import onnx

DOMAIN = "exposed"
"""Of the nodes that `policy.expose` leaves in an export."""

Tensors = Mapping[str, np.ndarray]


def name_exposed(graph: "onnx.ModelProto") -> None:
    """Turn those nodes into plain copies that carry the names, so that any runtime loads the graph."""
    for node in graph.graph.node:
        if node.domain == DOMAIN:
            node.name, node.op_type, node.domain = _node_name(node.op_type), "Identity", ""
    for opset in [each for each in graph.opset_import if each.domain == DOMAIN]:
        graph.opset_import.remove(opset)


def read_exposed(
    model: Model,
    market: Market,
    bars: np.ndarray,
    names: Sequence[str],
    reduce: Callable[[Tensors], np.ndarray],
) -> np.ndarray:
    """What `reduce` makes of the named tensors, with a row for each of `bars`.

    Those are indices into `market`, in order and at least one, and each must have a full window before it.
    """
    window = model.manifest.window
    history = graph_bars(market, window, model.manifest.context)
    rows = bars - (len(market) - (len(history) - window + 1))
    session = open_session(_with_outputs(model.graph, names))

    def read(chunk: np.ndarray) -> np.ndarray:
        inputs = {
            contract.BARS_INPUT: history[chunk[0] : chunk[-1] + window],
            contract.ACCOUNT_INPUT: every_position(0),
        }
        outputs = zip(names, session.run(None, inputs), strict=True)
        return reduce({name: values[chunk - chunk[0]] for name, values in outputs})

    chunks = np.split(rows, np.flatnonzero(np.diff(rows // CHUNK_BARS)) + 1)
    with ThreadPoolExecutor(core_count()) as pool:
        return np.concatenate(list(pool.map(read, chunks)))


def _node_name(name: str) -> str:
    return f"{DOMAIN}:{name}"


def _with_outputs(graph: bytes, names: Iterable[str]) -> bytes:
    """The part of the graph that computes these tensors."""
    import onnx

    opened = onnx.load_from_string(graph)
    body = opened.graph
    by_node = {node.name: node.output[0] for node in body.node}
    outputs = [by_node[_node_name(name)] for name in names]
    needed = set(outputs)
    for place in reversed(range(len(body.node))):
        if needed.intersection(body.node[place].output):
            needed.update(body.node[place].input)
        else:
            del body.node[place]
    del body.output[:]
    body.output.extend(onnx.ValueInfoProto(name=name) for name in outputs)
    return opened.SerializeToString()
