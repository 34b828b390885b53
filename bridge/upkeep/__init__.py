"""The weeks after deploying: checking the EA's log, and refreshing its model."""

HOW_TO_STOP = (
    "To stop the EA, set its input InpSignalsOnly. It then opens nothing, and what it holds stays until its stop, "
    "its lifetime or a loss limit, unless you close it by hand."
)
