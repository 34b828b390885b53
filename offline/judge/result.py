"""A judged model, and its folder."""

import dataclasses
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from offline import atomic
from offline.judge import ledger
from offline.judge.verdict import Judgement
from offline.market.market import Market
from offline.model.folder import REPORT_FILE, Model, VerdictName
from offline.tester.run import Backtest

TEST_FOLDER = "test"


@dataclass(frozen=True)
class Result:
    """`backtest` is of the `held_out` bars. `trials` are the runs on those bars, this one first."""

    model: Model
    judgement: Judgement
    held_out: Market
    backtest: Backtest
    trials: tuple[ledger.Trial, ...]

    def __repr__(self) -> str:
        return f"<Result: {self.verdict}. {' '.join(self.judgement.reasons)}>"

    @property
    def verdict(self) -> VerdictName:
        return self.judgement.verdict

    @property
    def statistics(self) -> dict[str, Any]:
        return self.backtest.statistics

    def counted(self, folder: Path | None) -> Self:
        """Enter the run in `folder`'s ledger, and revise the verdict by the trials found there."""
        trials = ledger.enter(folder, self.trials)
        judgement = dataclasses.replace(self.judgement, trials=len(trials))
        model = self.model.amended(verdict=judgement.verdict, reasons=judgement.reasons)
        return dataclasses.replace(self, model=model, judgement=judgement, trials=trials)

    def save(self, folder: Path | str) -> Self:
        """Write a new model folder. Gives the result as saved, with the trials of the ledger beside it."""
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
            )
        return saved
