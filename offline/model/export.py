"""A policy as one ONNX file that old terminals load, checked against torch."""

import io
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import onnx
import torch

from offline.core import contract
from offline.core.errors import UserError, briefly
from offline.core.rules import Rules
from offline.core.settings import CommonSettings
from offline.market.graph_input import graph_bars
from offline.market.market import Market
from offline.model.description import described
from offline.model.exposed import name_exposed
from offline.model.folder import Check, Model
from offline.model.peers import beside, closed_bars, with_peers_units
from offline.model.policy import Policy
from offline.model.runtime import decide, every_position, open_session

IR_VERSION, OPSET = 8, 17
COMPARED_BARS = 200
STORED_CHECKS = 4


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
    manifest = described(market, settings, rules, graph).replace(
        window=policy.window,
        context=policy.context,
        peers=tuple(peer.symbol for peer in peers),
        reads_account=policy.reads_account,
        findings=policy.findings,
    )
    return Model(manifest, graph, _checks(graph, policy.window, bars, account, expected))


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


@contextmanager
def _exporting(policy: Policy) -> Iterator[None]:
    """The exporter switches on a log that prints the whole graph at a failure. The traced policy switches it off."""
    hook = policy.register_forward_pre_hook(lambda *_: torch._C._jit_set_onnx_log_enabled(False))
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except RuntimeError as error:
        cause = briefly(error).partition(" Please feel free")[0]
        raise UserError(
            f"The policy cannot be exported to ONNX ({cause}). Write that step of the view or the network with "
            "slices, stack and arithmetic."
        ) from None
    finally:
        hook.remove()


def _decisions_of_graph(graph: bytes, windows: list[np.ndarray], account: np.ndarray) -> np.ndarray:
    """onnxruntime's errors have no common class."""
    try:
        session = open_session(graph)
    except Exception as error:
        raise UserError(
            f"The terminal's runtime cannot load the policy ({briefly(error)}). Many operators take no doubles: "
            "subtract the prices, then go on in .float()."
        ) from None
    try:
        return np.concatenate([decide(session, each, account) for each in windows])
    except Exception as error:
        raise UserError(
            "The exported policy fails on one window alone, so it has kept the length or the values of its sample. "
            "In a view or a network use only torch: no numpy, no loop over rows, and bars.shape[0] for len(bars)."
        ) from error


def _to_onnx(policy: Policy, bars: np.ndarray, account: np.ndarray) -> bytes:
    buffer = io.BytesIO()
    with _exporting(policy):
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
    windows = [bars[row : row + window] for row in range(len(expected))]
    actual = _decisions_of_graph(graph, windows, account)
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
