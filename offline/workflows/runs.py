"""The runs in a folder of models, with their main figures. No learner runs, and no graph."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any

import pandas as pd

from offline.core.errors import UserError
from offline.core.settings import CommonSettings
from offline.learn.shared.settings import Settings
from offline.model.folder import CHECKS_FILE, GRAPH_FILE, MANIFEST_FILE, Manifest, Model
from offline.workflows.run_file import RUN_FILE, RunFile, read_test

MODELS = Path("models")
MODEL_FILES = (MANIFEST_FILE, GRAPH_FILE, CHECKS_FILE, RUN_FILE)


@dataclass(frozen=True)
class SavedRun:
    """What could not be read is left empty, and `problem` says why."""

    name: str
    path: Path
    symbols: tuple[str, ...] = ()
    timeframe: str | None = None
    learner: str | None = None
    command: str | None = None
    settings: dict[str, Any] = field(default_factory=dict)
    """Those that are not the defaults."""
    varied: dict[str, list[Any]] = field(default_factory=dict)
    verdict: str | None = None
    last_trained: datetime | None = None
    first_tested: datetime | None = None
    last_tested: datetime | None = None
    currency: str | None = None
    statistics: dict[str, float] = field(default_factory=dict, repr=False)
    problem: str | None = None

    @property
    def changes(self) -> str:
        def listed(value: Any) -> str:
            if isinstance(value, dict):
                return ",".join(f"{name}:{each}" for name, each in value.items())
            if isinstance(value, str) and " " in value:
                return f'"{value}"'
            return ",".join(map(str, value)) if isinstance(value, list) else str(value)

        fixed = [f"{name}={listed(value)}" for name, value in self.settings.items()]
        return " ".join([*fixed, *(f"vary:{name}={listed(values)}" for name, values in self.varied.items())])

    def equity(self) -> pd.Series:
        """At each held-out bar's open."""
        return read_test(self.path, "equity", ["equity"]).set_index("time")["equity"]


def runs(*models: Path | str, page: Path | str | None = None) -> list[SavedRun]:
    """Of model folders, or of folders that hold some; by default, of `models/`.

    With `page`, they are also written side by side into that HTML file, with their equity in one chart.
    """
    folders = (
        [each for named in models for each in _model_folders(Path(named))] if models else _within(MODELS)
    )
    found = [_saved_run(folder) for folder in {each.resolve(): each for each in folders}.values()]
    if page is not None and found:
        write_page(Path(page), found)
    return found


def is_model_folder(folder: Path) -> bool:
    """A damaged one counts."""
    try:
        return any((folder / name).exists() for name in MODEL_FILES)
    except PermissionError:
        return True


def _within(home: Path) -> list[Path]:
    """The oldest first."""
    folders = [folder for folder in home.glob("[!.]*") if folder.is_dir() and is_model_folder(folder)]
    return sorted(folders, key=lambda folder: (folder.stat().st_mtime, folder.name))


def _model_folders(named: Path) -> list[Path]:
    if not named.exists() and (MODELS / named).exists():
        named = MODELS / named
    if not named.is_dir():
        raise UserError(f"{named} is not a model's folder. `goexplore runs` lists those in {MODELS}/.")
    return [named] if is_model_folder(named) else _within(named)


def _saved_run(folder: Path) -> SavedRun:
    known: dict[str, Any] = {"name": folder.resolve().name, "path": folder}
    try:
        model = Model.load(folder)
        manifest = model.manifest
        known |= {
            "symbols": manifest.symbols,
            "timeframe": manifest.timeframe,
            "learner": manifest.findings.get("agent", manifest.settings.learner),
            "settings": _changed_settings(manifest),
            "verdict": manifest.verdict,
            "last_trained": manifest.last_trained,
            "currency": manifest.specification.deposit_currency,
        }
        if not model.graph:  # positions from pandas, which nothing was trained for
            known |= {"learner": "positions", "last_trained": None}
        run = RunFile.read(folder, model)
    except (UserError, OSError) as error:
        return SavedRun(**known, problem=str(error))
    varied = run.recipe.vary if run.recipe else {}
    known["settings"] = {name: value for name, value in known["settings"].items() if name not in varied}
    return SavedRun(
        **known,
        command=_command(model, run),
        varied=varied,
        first_tested=run.first_tested,
        last_tested=run.last_tested,
        statistics=run.statistics,
    )


def _command(model: Model, run: RunFile) -> str:
    """What made the run. Only one test, and not a walk-forward, leaves its dates in the manifest."""
    if run.recipe:
        return run.recipe.command
    if not model.graph:
        return "judge_positions"
    if "agent" in model.manifest.findings:
        return "judge_agent" if model.manifest.first_tested else "validate_agent"
    return "train" if model.manifest.first_tested else "validate"


def _changed_settings(manifest: Manifest) -> dict[str, Any]:
    stored = manifest.settings.model_dump(mode="json")
    try:
        names = Settings.of(manifest.settings).given()
    except UserError:  # its learner is not installed, so only the common defaults are known
        names = [name for name, default in CommonSettings() if stored[name] != default]
    if not stored["lifetime_bars"]:  # as a rule has it, unless it is given one
        names = [name for name in names if name != "lifetime_bars"]
    if stored["preset"] != "default":
        names = ["preset", *names]
    return {name: stored[name] for name in names if name != "learner"}


def write_page(path: Path, found: Sequence[SavedRun]) -> None:
    from offline.report.side_by_side import Column, write_side_by_side

    def column(run: SavedRun, label: str) -> Column:
        try:
            return Column(label, cells(run), run.equity() - run.statistics["initial_deposit"])
        except (UserError, OSError, KeyError) as error:
            return Column(label, cells(run), None, run.problem or str(error))

    write_side_by_side(path, [column(run, label) for run, label in zip(found, labels(found), strict=True)])


def labels(found: Sequence[SavedRun]) -> list[str]:
    names = [run.name for run in found]
    return [run.name if names.count(run.name) == 1 else str(run.path) for run in found]


def cells(run: SavedRun) -> dict[str, str]:
    """As a person reads them. Every run has the same keys."""

    def figure(key: str, form: str, unit: str = "") -> str:
        return f"{run.statistics[key]:{form}}{unit}" if key in run.statistics else ""

    return {
        "Symbols": ", ".join(run.symbols),
        "Timeframe": run.timeframe or "",
        "Learner": run.learner or "",
        "Run": run.command or "",
        "Verdict": run.verdict or "damaged",
        "Held out": f"{run.first_tested:%Y-%m-%d} to {run.last_tested:%Y-%m-%d}" if run.last_tested else "",
        "Net profit": figure("net_profit", "z,.2f", f" {run.currency}"),
        "Trades": figure("trades", ",.0f"),
        "Profit factor": figure("profit_factor", ".2f") if run.statistics.get("gross_loss") else "",
        "Sharpe ratio": figure("our_sharpe_ratio", "z.2f"),
        "Drawdown": figure("equity_drawdown_maximal", ",.2f"),
        "Trained up to": f"{run.last_trained:%Y-%m-%d}" if run.last_trained else "",
        "Settings": run.changes,
    }
