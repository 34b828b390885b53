"""Running a deployed EA in the terminal's own Strategy Tester, and reconciling the result."""

import shutil
from pathlib import Path

from bridge.deploy.configuration import tester_ini
from bridge.deploy.deployment import EXPERTS, INI_NAME, OURS, TEST_BY_HAND, Deployment
from bridge.deploy.expert import expert_inputs, tester_log_path
from bridge.deploy.installation import EDITOR, TERMINAL, Installation
from bridge.deploy.update import run_test
from bridge.reconcile.log import read_log
from bridge.reconcile.reconciliation import Reconciliation, read, reconcile_with
from offline.core import atomic
from offline.core.errors import UserError
from offline.market.market import Market
from offline.model.folder import Manifest, Model

WEEKS_PRELOADED = 100
LIMIT_SECONDS = 4 * 3600  # years of real ticks may have to be downloaded first


def require_testable(installation: Installation, manifest: Manifest) -> None:
    if manifest.timeframe == "W1":
        raise UserError(
            f"--test cannot test a W1 model: the tester gives an EA only {WEEKS_PRELOADED} weeks before its start, "
            f"and the model reads {manifest.window}. Deploy without --test, and reconcile the log of a demo account."
        )
    for name in (TERMINAL, EDITOR):
        _program(installation, name)


def _program(installation: Installation, name: str) -> Path:
    if (program := installation.program(name)) is None:
        raise UserError(f"--test needs {name}, which is not in {installation.programs}. {TEST_BY_HAND}")
    return program


def run_tester(
    installation: Installation, deployment: Deployment, model: Model, market: Market, real_ticks: bool
) -> tuple[Path, Reconciliation]:
    """The tester's report, and what it comes to against the replica."""
    manifest = model.manifest.replace(symbol=market.symbol)  # the history has the broker's name for it
    terminal, data = _program(installation, TERMINAL), installation.data
    # A new folder for each run, so that an old report can never pass for this one.
    folder = atomic.unused(data / OURS / "tests" / deployment.expert.parent.name)
    folder.mkdir(parents=True)
    expert, report = deployment.expert.relative_to(data / EXPERTS), folder / "report.htm"
    stem = report.relative_to(data).with_suffix("")
    (folder / INI_NAME).write_bytes(tester_ini(manifest, expert, deployment.inputs.name, stem, real_ticks))
    magic = int(expert_inputs(model)["InpMagic"])
    log_path = installation.common_files / tester_log_path(manifest.symbol, manifest.timeframe, magic)
    stamp_before = _stamp(log_path)
    run_test(installation, terminal, folder / INI_NAME, report, LIMIT_SECONDS)
    if not report.is_file():
        raise UserError(
            "The EA is deployed, but the terminal ended without a report. It cannot run twice from one folder, so "
            "close it first; and its tester needs an account that is logged in. Its own words are in "
            f"{data / 'logs'} and {data / 'Tester' / 'logs'}."
        )
    log = (
        read_log(Path(shutil.copy(log_path, folder / "log.csv")))
        if _stamp(log_path) != stamp_before
        else None
    )
    result = reconcile_with(read(report), model, market, log)
    if not result.statistics["deals"]:
        result.notes.append(f"If the EA refused to start, it says why in {data / 'Tester' / 'logs'}.")
    return report, result


def _stamp(path: Path) -> int | None:
    return path.stat().st_mtime_ns if path.is_file() else None
