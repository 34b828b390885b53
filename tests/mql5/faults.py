"""Everything that stops the EA from trading its positions, as what a trader or the terminal does to a running one."""

import dataclasses
import functools

from tests.harness.scripted import scripted_model, scripted_program
from tests.harness.terminal import Program

# What undoes any of them.
SOUND = {
    **dict.fromkeys(("InpLot", "InpMaxLots", "InpMagic", "InpMaxDailyLoss", "InpSignalsOnly", "busy")),
    "InpServerClock": "ny+7",
    "ACCOUNT_TRADE_MODE": "ACCOUNT_TRADE_MODE_DEMO",
    "SERIES_SYNCHRONIZED": True,
    "computer_clock_error": 0,
    "disk_full": False,
    "history_fails": False,
}


def setting(**settings):
    def apply(terminal, model_settings):
        terminal.set(**settings)
        terminal.start(scripted_program(model_settings))

    return apply


def redeploy(**manifest):
    return lambda terminal, settings: terminal.start(scripted_program(settings, **manifest))


@functools.cache
def _damaged_program(settings, part):
    model = scripted_model(settings)
    if part == "context":
        check = model.checks[0].replace(bars=[[*model.checks[0].bars[0], 1]])
        return Program.expert(dataclasses.replace(model.amended(context=("GBPUSD",)), checks=(check,)))
    parts = {"graph": b"not a graph", "checks": (model.checks[0].replace(decision=[0, 0, 0]),)}
    return Program.expert(dataclasses.replace(model, **{part: parts[part]}))


def damaged(part):
    return lambda terminal, settings: terminal.start(_damaged_program(settings, part))


def damaged_state(change):
    def apply(terminal, settings):
        terminal.set(
            **{name: change(data) for name, data in terminal.files.items() if name.endswith(".state")}
        )
        terminal.start(scripted_program(settings))

    return apply


def by_hand(apply):
    """A chart gets another magic number or another symbol's EA only once the EA on it has stopped."""

    def stop_and_apply(terminal, settings):
        terminal.stop()
        apply(terminal, settings)

    return stop_and_apply


def other_timeframe(terminal, settings, spread_limit=50):
    terminal.stop()
    terminal.library.show_period(b"PERIOD_H4")
    terminal.start(scripted_program(settings, timeframe="H4", max_spread_points=spread_limit))
    terminal.library.show_period(b"PERIOD_H1")


# Each with words that its alert must have.
FAULTS = {
    "verdict": (setting(ACCOUNT_TRADE_MODE="ACCOUNT_TRADE_MODE_REAL"), "real account"),
    "negative lots": (setting(InpLot=-1), "negative"),
    "limit input": (setting(InpMaxDailyLoss=100), "percentage"),
    "clock input": (setting(InpServerClock="mars"), "not a clock rule"),
    "unit too small": (setting(InpLot=0.001), "minimum"),
    "most lots": (setting(InpMaxLots=0.005), "less than one unit"),
    "magic 0": (by_hand(setting(InpMagic=0)), "magic number must be above 0"),
    "other magic": (by_hand(setting(InpMagic=9)), "no chart trades"),
    "signals only": (setting(InpSignalsOnly=True), "no chart trades"),
    "computer's clock": (setting(computer_clock_error=3600), "contradicted"),
    "graph": (damaged("graph"), "cannot load"),
    "checks": (damaged("checks"), "test vector"),
    "context": (damaged("context"), "will not trade"),
    "short state": (damaged_state(lambda data: data[:5]), "damaged"),
    "garbled state": (damaged_state(lambda data: data[:8] + b"\x7f" * (len(data) - 8)), "damaged"),
    "other symbol's model": (by_hand(redeploy(symbol="GBPUSD")), "The model is for GBPUSD"),
    "other timeframe, same chart": (by_hand(redeploy(timeframe="H4")), "The model is for H4"),
    "other timeframe": (other_timeframe, "no chart trades"),
}
# These pass by themselves, and show on the chart or in the log.
HINDRANCES = {
    "stale history": setting(SERIES_SYNCHRONIZED=False),
    "no history of deals": setting(history_fails=True),
    "full disk": setting(disk_full=True),
    "busy log": setting(busy=".csv"),
}
