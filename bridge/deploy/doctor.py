"""Checks of the chain from the working folder to the compiled EA. Each one that fails says what to do."""

from collections.abc import Iterator
from importlib import resources
from pathlib import Path

from bridge.deploy import swap
from bridge.deploy.check import Check
from bridge.deploy.installation import EDITOR, TERMINAL, Installation, find_installations
from offline.core import atomic
from offline.core.errors import UserError

OLDEST_BUILD = 5572  # the first with ONNX_USE_CPU_ONLY, which the EA names
FEW_BARS = 100_000  # the terminal's default limit: three months of M1, or a year and a half of M5


def examine(store: Path, models: Path, terminal: Installation | None = None) -> Iterator[Check]:
    yield _working_folder()
    yield from _histories(store)
    yield from _models(models)
    installations = [terminal] if terminal else find_installations()
    for installation in installations:
        yield from _installation(installation)
    if not installations:
        remedy = "`deploy` then writes a folder to copy into one; --terminal names a data folder."
        yield Check("Terminal", "note", "none found", remedy)
    yield from _connection(installations)


def _working_folder() -> Check:
    try:
        atomic.require_writable(Path.cwd())
    except OSError as error:
        return Check("Folder", "problem", f"{Path.cwd()}: {error.strerror}", "Work in a folder of your own.")
    return Check("Folder", "ok", f"{Path.cwd()} can be written")


def _histories(store: Path) -> Iterator[Check]:
    from offline.market.market import Market

    paths = sorted(store.glob("*.parquet"))
    if not paths:
        yield Check("History", "note", f"none in {store}", "Run `goexplore sync`, or try `goexplore demo`.")
    for path in paths:
        try:
            market = Market.load(path)
            yield Check("History", "ok", f"{path}: {len(market):,} bars, to {market.time(-1)}")
        except (UserError, OSError) as error:
            yield Check("History", "problem", str(path), str(error))


def _models(models: Path) -> Iterator[Check]:
    import numpy as np

    from offline.core.contract import SCORE_TOLERANCE
    from offline.model.folder import MANIFEST_FILE, Model
    from offline.model.runtime import decide

    folders = sorted(path.parent for path in models.glob(f"[!.]*/{MANIFEST_FILE}"))
    if not folders:
        yield Check("Model", "note", f"none in {models}", "Run `goexplore train`.")
    for folder in folders:
        try:
            model = Model.load(folder)
            for check in model.checks:
                decision = decide(model.session, np.array(check.bars), np.array([check.account]))
                if not np.allclose(decision.ravel(), check.decision, SCORE_TOLERANCE, SCORE_TOLERANCE):
                    raise UserError("Its graph does not repeat its stored decisions here. Train it again.")
            manifest = model.manifest
            yield Check(
                "Model", "ok", f"{folder}: {manifest.symbol} {manifest.timeframe}, {manifest.verdict}"
            )
        except (UserError, OSError) as error:
            yield Check("Model", "problem", str(folder), str(error))


def _installation(installation: Installation) -> Iterator[Check]:
    from bridge.deploy.deployment import EXPERTS, OURS

    yield Check("Terminal", "ok", str(installation.data))
    if editor := installation.program(EDITOR):
        yield Check("MetaEditor", "ok", str(editor))
    else:
        remedy = "After `deploy`, open the EA in MetaEditor and compile it (F7)."
        yield Check("MetaEditor", "note", f"not in {installation.programs}", remedy)
    experts = installation.data / EXPERTS / OURS
    for folder, old in swap.interrupted(experts).items():
        if not folder.exists():
            remedy = f"Deploy again, or rename {old.name}, which is the old EA, to {folder.name}."
            yield Check("EA", "problem", f"{folder} is missing, because a deployment was killed", remedy)
    for source in sorted(experts.glob("*/*.mq5")):
        if source.parent.suffix in (swap.NEW, swap.OLD):
            continue
        if source.with_suffix(".ex5").is_file():
            yield Check("EA", "ok", str(source.with_suffix(".ex5")))
        else:
            yield Check("EA", "note", f"{source} is not compiled", "Open it in MetaEditor and press F7.")


def _connection(installations: list[Installation]) -> Iterator[Check]:
    from bridge.deploy.expert import EXPORT_SCRIPT_FILE
    from bridge.sources.connection import connect

    only = installations[0] if len(installations) == 1 else None
    try:
        with connect(only.program(TERMINAL) if only else None, bool(only and only.portable)) as terminal:
            info = terminal.info()
    except UserError as error:
        # Without a terminal or its package there is nothing to mend.
        broken = installations and not isinstance(error.__cause__, ImportError)
        yield Check("Connection", "problem" if broken else "note", "no terminal can be reached", str(error))
        remedy = (
            "Copy its folder into the terminal's MQL5/Scripts (`deploy` installs it too), compile it and run it on "
            "a chart. It exports the bars with the broker's terms, for `goexplore sync --file`."
        )
        yield Check("Export script", "note", str(resources.files("bridge.mql5") / EXPORT_SCRIPT_FILE), remedy)
        return
    yield Check("Connection", "ok", f"build {info.build}, data in {info.data_path}")
    if info.build < OLDEST_BUILD:
        yield Check(
            "Build",
            "problem",
            f"{info.build} cannot compile the EA, which needs {OLDEST_BUILD} or later",
            "Update the terminal: Help > Check For Updates.",
        )
    if not info.connected:
        yield Check("Broker", "problem", "not connected", "Log in under File > Login to Trade Account.")
    if not info.trade_allowed:
        yield Check(
            "Algo Trading", "note", "off", "Press Algo Trading in the toolbar when the EA is to trade."
        )
    if info.maxbars <= FEW_BARS:
        remedy = (
            "For more history, raise Tools > Options > Charts > Max bars in chart, and restart the terminal."
        )
        yield Check("Max bars", "note", f"{info.maxbars:,}", remedy)
