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
from offline.judge.verdict import Judgement
from offline.market.basket import Markets
from offline.model.folder import REPORT_FILE, TEST_FOLDER, Model, VerdictName
from offline.tester.run import Backtest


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

    def __repr__(self) -> str:
        return f"<Result: {self.verdict}. {' '.join(self.judgement.reasons)}>"

    @property
    def verdict(self) -> VerdictName:
        return self.judgement.verdict

    @property
    def statistics(self) -> dict[str, Any]:
        return self.backtest.statistics

    def noting(self, notes: Sequence[str]) -> Self:
        """With more for the trader to read beside the verdict."""
        notes = (*notes, *self.backtest.notes)
        return dataclasses.replace(self, backtest=dataclasses.replace(self.backtest, notes=notes))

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
            write_report(
                draft / REPORT_FILE,
                saved.model.manifest,
                saved.held_out,
                saved.backtest,
                saved.judgement,
                name=folder.name,
                runs=saved.runs,
            )
        return saved
