"""The graph's inputs and output: all that the EA and the backtest know about a policy.

    bars     double [rows, 7 + context symbols]   closed bars, oldest first; `rows` is at least the window
    account  double [states, 8]                   the EA's own positions
    decision float  [rows - window + 1, states, 3]

`decision[i, j]` is what to hold at the open after row `i + window - 1`, from `account[j]`. The EA gives one
window and one state. A backtest gives a whole history and every position, unless the policy reads the account.

Each of a manifest's `peers` adds 7 columns to `bars`, its own last closed bars, aligned at the end and not by time;
and 2 to `account`, its long and short units before any order of this moment. Such a graph is given one window.
"""

BARS_INPUT, ACCOUNT_INPUT, DECISION_OUTPUT = "bars", "account", "decision"

# `time` is the bar's open in seconds on the trading clock. `spread` is in price, not points, as the source
# gave it (0 where missing). Each context symbol adds the close of its last bar that opened no later.
BAR_COLUMNS = ("time", "open", "high", "low", "close", "tick_volume", "spread")
TIME, OPEN, HIGH, LOW, CLOSE, TICK_VOLUME, SPREAD = range(len(BAR_COLUMNS))

# Money is in the deposit currency. The two profits leave out swap; equity includes it.
# `age_bars` counts bars since the oldest position opened, and is 0 when flat.
ACCOUNT_COLUMNS = (
    "long_units",
    "short_units",
    "age_bars",
    "balance",
    "equity",
    "margin",
    "long_profit",
    "short_profit",
)
LONG_UNITS, SHORT_UNITS, AGE_BARS, BALANCE, EQUITY, MARGIN, LONG_PROFIT, SHORT_PROFIT = range(
    len(ACCOUNT_COLUMNS)
)

# `score` is the learner's own number behind the decision. It is shown, logged and checked, never acted on.
DECISION_COLUMNS = ("long_units", "short_units", "score")
SCORE_TOLERANCE = 1e-3  # times (1 + |score|)
