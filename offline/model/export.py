"""A policy as one ONNX file that old terminals load, checked against torch."""

import hashlib
import io
import math
import warnings
from collections.abc import Sequence
from importlib.metadata import version

import numpy as np
import onnx
import torch

from offline.core import contract
from offline.core.errors import UserError
from offline.core.rules import Rules
from offline.core.settings import CommonSettings, StoredSettings
from offline.history.history import PRACTICE_SERVER
from offline.market import costs
from offline.market.graph_input import graph_bars
from offline.market.market import Market
from offline.model.exposed import name_exposed
from offline.model.folder import Check, Manifest, Model
from offline.model.peers import beside, closed_bars, with_peers_units
from offline.model.policy import Policy
from offline.model.runtime import decide, every_position, open_session

IR_VERSION, OPSET = 8, 17
COMPARED_BARS = 200
STORED_CHECKS = 4
SPREAD_LIMIT = 5  # usual spreads


def export(policy: Policy, market: Market, settings: CommonSettings, peers: Sequence[Market] = ()) -> Model:
    """The model of a policy that was trained on `market`, and reads the `peers`. It has no verdict yet."""
    rules = Rules.resolve(settings, market.specification, market.timeframe)
    policy = policy.cpu().eval()
    bars = graph_bars(market.slice(-COMPARED_BARS), policy.window, policy.context)
    bars = beside(bars, [closed_bars(peer.slice(-COMPARED_BARS), policy.window) for peer in peers])
    account = _sample_states(rules)
    account = with_peers_units(account, [np.roll(account, turn + 1, 0) for turn in range(len(peers))])
    expected = _decisions_in_torch(policy, bars, account)
    graph = _to_onnx(policy, bars, account)
    manifest = Manifest(
        symbol=market.symbol,
        timeframe=market.timeframe,
        clock=str(market.clock),
        specification=market.specification,
        settings=StoredSettings.of(settings),
        rules=rules,
        window=policy.window,
        context=policy.context,
        peers=tuple(peer.symbol for peer in peers),
        reads_account=policy.reads_account,
        max_spread_points=spread_limit_points(market),
        graph_hash=hashlib.sha256(graph).hexdigest(),
        data_hash=market.digest(),
        first_trained=market.time(0),
        last_trained=market.time(-1),
        versions={name: version(name) for name in ("mt5-goexplore", "torch", "onnx", "onnxruntime", "numba")},
        practice=market.history.server == PRACTICE_SERVER,
        assumptions=market.assumptions,
        findings=policy.findings,
    )
    return Model(manifest, graph, _checks(graph, policy.window, bars, account, expected))


def spread_limit_points(market: Market) -> int:
    """From the last tenth of the bars, since spreads change over the years."""
    spread_points = np.maximum(market.spread_points, costs.typical_points(market))
    recent = spread_points[-len(market) // 10 :]
    return math.ceil(SPREAD_LIMIT * recent.mean())


def weights_of(graph: bytes) -> dict[str, np.ndarray]:
    """The exported policy's `state_dict`."""
    body = onnx.load_from_string(graph).graph
    weights = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in body.initializer}
    # The exporter stores equal tensors once.
    copies = [node for node in body.node if node.op_type == "Identity" and node.input[0] in weights]
    return weights | {node.output[0]: weights[node.input[0]] for node in copies}


def _sample_states(rules: Rules) -> np.ndarray:
    account = every_position(rules.max_units)[[0, rules.max_units, -1]]
    held = account[:, contract.LONG_UNITS] + account[:, contract.SHORT_UNITS] > 0
    account[:, contract.AGE_BARS], account[:, contract.MARGIN] = held, held * rules.deposit / 100
    account[:, [contract.BALANCE, contract.EQUITY]] = rules.deposit
    return account


def _decisions_in_torch(policy: Policy, bars: np.ndarray, account: np.ndarray) -> np.ndarray:
    with torch.no_grad():
        decisions = policy(torch.from_numpy(bars), torch.from_numpy(account)).numpy()
    shape = (len(bars) - policy.window + 1, len(account), len(contract.DECISION_COLUMNS))
    if decisions.shape != shape or decisions.dtype != np.float32:
        raise UserError(
            f"From {len(bars)} bars and {len(account)} account states, a policy with a window of {policy.window} "
            f"must give float32 decisions of shape {shape}, not {decisions.dtype} of shape {decisions.shape}."
        )
    return decisions


def _to_onnx(policy: Policy, bars: np.ndarray, account: np.ndarray) -> bytes:
    buffer = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        # The tracing exporter: the newer one starts at opset 18 and IR 10, which older terminals refuse.
        torch.onnx.export(
            policy,
            (torch.from_numpy(bars), torch.from_numpy(account)),
            buffer,  # type: ignore[arg-type]
            dynamo=False,
            do_constant_folding=False,  # keeps the weights under their names, for `--init`
            opset_version=OPSET,
            input_names=[contract.BARS_INPUT, contract.ACCOUNT_INPUT],
            output_names=[contract.DECISION_OUTPUT],
            dynamic_axes={
                contract.BARS_INPUT: {0: "rows"},
                contract.ACCOUNT_INPUT: {0: "states"},
                contract.DECISION_OUTPUT: {0: "decisions", 1: "states"},
            },
        )
    graph = onnx.load_from_string(buffer.getvalue())
    if len(graph.graph.input) < 2:  # the exporter drops an input that nothing reads
        raise UserError(
            "A policy must read both bars and account, if only for their lengths. Take a length as "
            "account.shape[0]: len(account) is exported as a constant."
        )
    name_exposed(graph)
    graph.ir_version = IR_VERSION
    onnx.checker.check_model(graph)
    return graph.SerializeToString()


def _checks(
    graph: bytes, window: int, bars: np.ndarray, account: np.ndarray, expected: np.ndarray
) -> tuple[Check, ...]:
    """Compare what torch gave for all the bars with the graph on each window alone, as the EA will run it."""
    session = open_session(graph)
    windows = [bars[row : row + window] for row in range(len(expected))]
    actual = np.concatenate([decide(session, each, account) for each in windows])
    tolerance = contract.SCORE_TOLERANCE / 4
    agrees = np.isclose(actual, expected, rtol=tolerance, atol=tolerance).all(axis=(1, 2))
    # Rounding can tip a near tie; anything more is a policy that reads beyond its window.
    if (~agrees).sum() > len(agrees) // 100 + 1 or not agrees.any():
        raise UserError(
            f"The exported graph disagrees with torch on {(~agrees).sum()} of {len(agrees)} bars. "
            "A policy must be deterministic, finite, and a function of its window and the account alone."
        )
    rows = np.flatnonzero(agrees)
    return tuple(
        Check(
            bars=windows[row].tolist(),
            account=account[turn % len(account)].tolist(),
            decision=expected[row, turn % len(account)].tolist(),
        )
        for turn, row in enumerate(rows[np.linspace(0, len(rows) - 1, STORED_CHECKS).astype(int)])
    )
