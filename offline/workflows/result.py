"""A judged model, and its folder."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from offline.core import atomic
from offline.judge import ledger
from offline.judge.runs import ModelRun
from offline.judge.trials import Trial, effective_count
from offline.judge.verdict import AsTyped, Judgement, Share
from offline.market.basket import Markets
from offline.model.folder import NO_GRAPH, REPORT_FILE, TEST_FOLDER, Model, VerdictName
from offline.tester.run import Backtest
from offline.workflows.run_file import Baseline, Lineage, Recipe, RunFile, Source, Spread


@dataclass(frozen=True)
class Result:
    """`backtest` is of the `held_out` bars. `trials` are the runs on those dates, this one first."""

    model: Model
    judgement: Judgement
    held_out: Markets
    backtest: Backtest
    trials: tuple[Trial, ...]
    ledger_folder: Path | None = None
    """Where its trials are counted, if not in the user's ledger."""
    runs: tuple[ModelRun, ...] = ()
    """What `backtest` is made of, each with the model that traded it."""
    unlimited: Backtest | None = None
    """The same test without its limits."""
    recipe: Recipe | None = None
    lineage: Lineage | None = None

    def __repr__(self) -> str:
        said = self.judgement.reasons if self.model.graph else (*self.judgement.reasons, NO_GRAPH)
        return f"<Result: {self.verdict}. {' '.join(said)}>"

    @property
    def verdict(self) -> VerdictName:
        return self.judgement.verdict

    @property
    def statistics(self) -> dict[str, Any]:
        return self.backtest.statistics

    @property
    def run_file(self) -> RunFile:
        judgement, first, last = self.judgement, self.held_out.time(0), self.held_out.time(-1)
        by_symbol: dict[str, Share | Judgement]
        by_symbol = {each.symbol: each for each in judgement.symbols} or {self.held_out.symbol: judgement}
        spreads = {
            symbol: Spread(paid_points=each.spread_points, break_even_points=each.break_even_spread_points)
            for symbol, each in by_symbol.items()
            if each.spread_points is not None and each.break_even_spread_points is not None
        }
        return RunFile(
            recipe=self.recipe,
            first_tested=first,
            last_tested=last,
            statistics=self.statistics,
            baseline=Baseline.of((self.unlimited or self.backtest).deals, first, last, spreads),
            lineage=self.lineage,
        )

    def from_source(self, source: Source) -> Self:
        """With where its bars came from, so that `check` and `refresh` find newer ones."""
        return dataclasses.replace(self, recipe=self.recipe and self.recipe.replace(source=source))

    def noting(self, notes: Sequence[str]) -> Self:
        """With more for the trader to read beside the verdict."""
        notes = (*notes, *self.backtest.notes)
        return dataclasses.replace(self, backtest=dataclasses.replace(self.backtest, notes=notes))

    def beside(self, typed: "Result") -> Self:
        """With the result of the rule that its search started from, which is a trial too."""
        figures = typed.statistics
        as_typed = AsTyped(figures["net_profit"], figures["trades"], figures["our_sharpe_ratio"])
        judgement = dataclasses.replace(self.judgement, as_typed=as_typed)
        return dataclasses.replace(self, judgement=judgement, trials=(*self.trials, *typed.trials))

    def counted(self, *beside: Path) -> Self:
        """Enter the run in its ledger, and revise the verdict by the trials found there."""
        trials = ledger.enter(self.ledger_folder, self.trials, beside)
        judgement = dataclasses.replace(self.judgement, trials=effective_count(trials))
        model = self.model.amended(verdict=judgement.verdict, reasons=judgement.reasons)
        return dataclasses.replace(self, model=model, judgement=judgement, trials=trials)

    def save(self, folder: Path | str) -> Self:
        """Write a new model folder. Gives the result as saved, with the trials counted up to now."""
        from offline.report.page import write_report

        folder = Path(folder).resolve()
        atomic.require_vacant(folder)
        saved = self.counted(folder.parent)
        with atomic.new_folder(folder) as draft:
            saved.model.write(draft)
            saved.backtest.write(draft / TEST_FOLDER)
            saved.run_file.write(draft)
            write_report(
                draft / REPORT_FILE,
                saved.model,
                saved.held_out,
                saved.backtest,
                saved.judgement,
                name=folder.name,
                runs=saved.runs,
            )
        return saved
