"""A model as the EA takes it: `Model.mqh` with its constants, and resources with its graphs and test vectors."""

import calendar
import hashlib
import itertools
import zlib
from collections.abc import Sequence

import numpy as np

from offline.core import contract, rules
from offline.core.clock import TRADING_CLOCK
from offline.core.errors import UserError
from offline.core.settings import MOST_RISK_PERCENT, NO_LIMITS
from offline.core.timeframe import HOUR, SECONDS, timeframe_name
from offline.history.catalogue import mention
from offline.model.folder import GRAPH_FILE, Model

MODEL_FILE, GRAPHS_FILE, CHECKS_FILE = "Model.mqh", "policies.bin", "checks.bin"
LARGEST_RESOURCE_BYTES = 128 * 2**20
NAME_LETTERS = 12
PEER_ACCOUNT_COLUMNS = 2

ACCOUNT_RULES = (
    *NO_LIMITS,
    *("netting", "day_reset_hour", "day_reset_clock", "risk_percent", "risk_moves", "risk_positions"),
)
MEMBER_RULES = (
    *("lot", "max_units", "least_move_percent", "max_spread_points", "lifetime_bars", "close_before_weekend"),
    *("stop_loss_percent", "take_profit_percent"),
)

Value = bool | int | float | str
TYPE_NAMES = {bool: "bool", int: "int", float: "double", str: "string"}


def resource_files(model: Model) -> dict[str, bytes]:
    """The members' graphs end to end, and their test vectors likewise."""
    files = {
        _graphs_file(model): b"".join(member.graph for member in model.members),
        CHECKS_FILE: np.concatenate([_check_values(member) for member in model.members]).tobytes(),
    }
    for name, content in files.items():
        if len(content) > LARGEST_RESOURCE_BYTES:
            raise UserError(
                f"The model's {name} would have {len(content) / 2**20:.0f} MB, and MetaEditor takes at most "
                f"{LARGEST_RESOURCE_BYTES // 2**20}. Train with fewer symbols, or a smaller model."
            )
    return files


def header(model: Model) -> str:
    lines = [
        "// Written by goexplore for one model. Deploy again rather than editing it.",
        "",
        f'#resource "{_graphs_file(model)}" as uchar PolicyGraphs[]',
        f'#resource "{CHECKS_FILE}" as double CheckValues[]',
        "",
        f"#define MODEL_TIMEFRAME PERIOD_{timeframe_name(model.manifest.timeframe)}",
        *(f"#define {name} {_literal(value)}" for name, value in constants(model).items()),
        "",
    ]
    for name, values in _arrays(model).items():
        lines.append(
            f"const {TYPE_NAMES[type(values[0])]} {name}[] = {{{', '.join(map(_literal, values))}}};"
        )
    return "\n".join(lines) + "\n"


def constants(model: Model) -> dict[str, Value]:
    """What holds for all of the model's symbols."""
    manifest = model.manifest
    last_trained = max(member.manifest.last_trained for member in model.members)
    return {
        "MODEL_NAME": _name(model),
        "MODEL_SYMBOL": manifest.symbol,
        "MODEL_TIMEFRAME_NAME": manifest.timeframe,
        # The same for every model of a timeframe, so that a new one takes over the old one's positions.
        "MODEL_MAGIC": 1_000_000
        + zlib.crc32(f"goexplore {manifest.timeframe}{' practice' * manifest.practice}".encode()) % 9_000_000,
        "MODEL_CLOCK": manifest.clock,
        "MODEL_VERDICT": manifest.verdict,
        "MODEL_PRACTICE": manifest.practice,
        "MODEL_LAST_TRAINED": calendar.timegm(last_trained.timetuple()),
        **{f"MODEL_{name.upper()}": getattr(manifest.rules, name) for name in ACCOUNT_RULES},
        "TRADING_CLOCK_HOURS": TRADING_CLOCK.hours,
        "NO_LIFETIME": rules.NO_LIFETIME,
        "ROLLOVER_START": rules.ROLLOVER_START,
        "LATEST_ROLLOVER_END": rules.ROLLOVER_END,
        "TARGET_CUSHION_PERCENT": rules.TARGET_CUSHION_PERCENT,
        "WEEKEND_START": rules.WEEKEND_START,
        "MOST_RISK_PERCENT": MOST_RISK_PERCENT,
        "LEAST_LOT_SHARE": rules.LEAST_LOT_SHARE,
        "MARGIN_SHARE": rules.MARGIN_SHARE,
        "FUNDS_BAND": rules.FUNDS_TOLERANCE,
        "LEAST_USUAL_POINTS": rules.LEAST_USUAL_POINTS,
        "SIZING_BARS": rules.sizing_bars(SECONDS[manifest.timeframe]),
        "BAR_COLUMNS": len(contract.BAR_COLUMNS),
        "ACCOUNT_COLUMNS": len(contract.ACCOUNT_COLUMNS),
        "PEER_ACCOUNT_COLUMNS": PEER_ACCOUNT_COLUMNS,
        "DECISION_COLUMNS": len(contract.DECISION_COLUMNS),
        **{
            f"COLUMN_{name.upper()}": index
            for columns in (contract.BAR_COLUMNS, contract.ACCOUNT_COLUMNS)
            for index, name in enumerate(columns)
        },
        "SCORE_TOLERANCE": contract.SCORE_TOLERANCE,
    }


def _graphs_file(model: Model) -> str:
    return GRAPHS_FILE if model.others else GRAPH_FILE


def _name(model: Model) -> str:
    hashes = "".join(member.manifest.graph_hash for member in model.members)
    return (hashlib.sha256(hashes.encode()).hexdigest() if model.others else hashes)[:NAME_LETTERS]


def _arrays(model: Model) -> dict[str, Sequence[Value]]:
    """A value for each member, and the name of every symbol that is traded or watched."""
    members = [_member(member) for member in model.members]
    names = list(dict.fromkeys([*(member.manifest.symbol for member in model.members), *model.context]))
    return {
        **{f"MEMBER_{field.upper()}": [member[field] for member in members] for field in members[0]},
        "MEMBER_GRAPH_START": _starts([len(member.graph) for member in model.members]),
        "MEMBER_CHECKS_START": _starts([len(_check_values(member)) for member in model.members]),
        "MODEL_NAMES": names,
        "MODEL_STEMS": [stem_of(name) for name in names],
    }


def _member(member: Model) -> dict[str, Value]:
    manifest, specification = member.manifest, member.manifest.specification
    if manifest.peers and manifest.peers != tuple(
        name for name in manifest.symbols if name != manifest.symbol
    ):
        raise UserError(
            f"The graph of {manifest.symbol} watches {', '.join(manifest.peers)}, which are not the model's other "
            "symbols. Restore the model from a copy, or train again."
        )
    pair = specification.currency_base + specification.currency_profit
    return {
        "symbol": manifest.symbol,
        "name": manifest.graph_hash[:NAME_LETTERS],
        "pair": pair if manifest.symbol.startswith(pair) else "",
        "digits": specification.digits,
        "contract_size": float(specification.contract_size),
        **{name: getattr(manifest.rules, name) for name in MEMBER_RULES},
        "rollover_end": manifest.rules.rollover_end_hour * HOUR,
        "window": manifest.window,
        "context": ",".join(manifest.context),
        "context_count": len(manifest.context),
        "peer_count": len(manifest.peers),
        "reads_account": manifest.reads_account,
        "graph_bytes": len(member.graph),
        "check_count": len(member.checks),
    }


def _starts(sizes: list[int]) -> list[int]:
    return [0, *itertools.accumulate(sizes[:-1])]


def stem_of(symbol: str) -> str:
    """EURUSD for EURUSDm. A suffix with digits, or that goes on in capitals, marks another contract."""
    word = mention(symbol) or symbol
    suffix = symbol.removeprefix(word)
    is_plain = symbol.startswith(word) and not suffix[:1].isupper() and not any(map(str.isdigit, suffix))
    return word if is_plain else symbol


def _check_values(member: Model) -> np.ndarray:
    """Each check's bars, account and decision."""
    manifest, peers = member.manifest, len(member.manifest.peers)
    sizes = [
        manifest.window * (len(contract.BAR_COLUMNS) * (1 + peers) + len(manifest.context)),
        len(contract.ACCOUNT_COLUMNS) + PEER_ACCOUNT_COLUMNS * peers,
        len(contract.DECISION_COLUMNS),
    ]
    checks = [(list(itertools.chain(*check.bars)), check.account, check.decision) for check in member.checks]
    if not checks or any(list(map(len, parts)) != sizes for parts in checks):
        raise UserError(
            "The model's test vectors are missing or damaged. Restore it from a copy, or train again."
        )
    return np.concatenate([part for parts in checks for part in parts], dtype="<f8")


def _literal(value: Value) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if not isinstance(value, str):
        return repr(value)
    # Anything but plain characters is spelled as UTF-16 codes, so a symbol's name stays text.
    codes = memoryview(value.encode("utf-16-le")).cast("H")
    return (
        '"' + "".join(chr(c) if 32 <= c < 127 and chr(c) not in '"\\' else f"\\x{c:04x}" for c in codes) + '"'
    )
