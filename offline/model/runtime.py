"""Running a graph on onnxruntime, as the terminal does."""

from typing import Any

import numpy as np
import onnxruntime

from offline.core import contract

CHUNK_BARS = 2048


def open_session(graph: bytes) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4  # errors are raised as well
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])


def decide(session: Any, bars: np.ndarray, account: np.ndarray) -> np.ndarray:
    return session.run(None, {contract.BARS_INPUT: bars, contract.ACCOUNT_INPUT: account})[0]


def every_position(max_units: int) -> np.ndarray:
    """The `account` input with one state for each net position, from the shortest up."""
    net = np.arange(-max_units, max_units + 1)
    account = np.zeros((len(net), len(contract.ACCOUNT_COLUMNS)))
    account[:, contract.LONG_UNITS], account[:, contract.SHORT_UNITS] = net.clip(min=0), (-net).clip(min=0)
    return account
