"""Train on earlier bars and judge on later ones."""

import dataclasses
from pathlib import Path

from offline.errors import UserError
from offline.judge import split
from offline.judge.evidence import measure
from offline.judge.identity import key, market_key, settings_key
from offline.judge.ledger import Trial
from offline.judge.result import Result
from offline.judge.stretch import Stretch
from offline.learn.fit import fit
from offline.market.market import Market, Moment
from offline.model.backtest import backtest, trained_span
from offline.model.folder import Model
from offline.progress import Progress, silent
from offline.settings import Settings

HELD_OUT_SHARE = 0.2


def train(
    market: Market,
    settings: Settings | None = None,
    test_from: Moment = None,
    *,
    ledger: Path | str | None = None,
    progress: Progress = silent,
) -> Result:
    """Hold out the bars from `test_from` on, or the last fifth; learn from the rest; give a verdict.

    `ledger` is the folder whose ledger counts the trials. Without one, this process's runs are counted.
    """
    settings = settings or Settings()
    ancestor = split.ancestor_of(settings)
    first = split.first_held_out(market, test_from, HELD_OUT_SHARE, ancestor)
    if first < 1:
        raise UserError(f"Too few bars to train on: {len(market)}. Sync more history or widen the dates.")
    training, held_out = market.slice(0, first), market.slice(first)

    data_key = market_key(market)

    def trial_key(tried: Settings) -> str:
        return key(data_key, first, settings_key(tried))

    model = fit(training, settings, progress, held_out)
    progress("Testing on held-out bars", 0, 1)
    result = judged(model.amended(assumptions=market.assumptions), held_out, trial_key(settings))
    progress("Testing on held-out bars", 1, 1)

    if ancestor:
        plain = settings.replace(init=None, freeze_layers=0)
        scratch = fit(training, plain, lambda stage, *work: progress(f"From scratch. {stage}", *work))
        figures = backtest(scratch, held_out).statistics
        judgement = dataclasses.replace(
            result.judgement,
            seen_bars=len(trained_span(held_out, ancestor)),
            scratch_profit=figures["net_profit"],
            scratch_sharpe_ratio=figures["our_sharpe_ratio"],
        )
        trials = (*result.trials, Trial.of(trial_key(plain), held_out, figures["net_profit"]))
        model = split.inherit(result.model, ancestor)
        result = dataclasses.replace(result, model=model, judgement=judgement, trials=trials)
    return result.counted(Path(ledger) if ledger else None)


def judged(model: Model, held_out: Market, trial_key: str) -> Result:
    """`model` tested and measured on `held_out`, as one trial that no ledger has counted yet."""
    tested = backtest(model, held_out)
    judgement = measure(held_out, tested, [Stretch(held_out, model.manifest.rules, tested)])
    model = model.amended(first_tested=held_out.time(0), last_tested=held_out.time(-1))
    return Result(model, judgement, held_out, tested, (Trial.of(trial_key, held_out, judgement.net_profit),))
