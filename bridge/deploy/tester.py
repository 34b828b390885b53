"""Running a deployed EA in the terminal's own Strategy Tester, and reconciling the result."""

import shutil
from pathlib import Path

from bridge.deploy.configuration import tester_ini
from bridge.deploy.deployment import EXPERTS, INI_NAME, OURS, Deployment
from bridge.deploy.expert import expert_inputs, tester_log_path
from bridge.deploy.installation import EDITOR, TERMINAL, Installation, run_program
from bridge.reconcile.log import read_log
from bridge.reconcile.reconciliation import Reconciliation, read, reconcile_with
from offline import atomic
from offline.errors import UserError
from offline.market.market import Market
from offline.model.folder import Model

LIMIT_SECONDS = 4 * 3600  # years of real ticks may have to be downloaded first
BY_HAND = (
    "Deploy without --test, run the tester by hand, and give its report to `goexplore reconcile --model`."
)


def require_programs(installation: Installation) -> None:
    for name in (TERMINAL, EDITOR):
        if installation.program(name) is None:
            raise UserError(f"--test needs {name}, which is not in {installation.programs}. {BY_HAND}")


def run_tester(
    installation: Installation, deployment: Deployment, model: Model, market: Market, real_ticks: bool
) -> tuple[Path, Reconciliation]:
    """The tester's report, and what it comes to against the replica."""
    manifest = model.manifest.replace(symbol=market.symbol)  # the history has the broker's name for it
    terminal, data = installation.program(TERMINAL), installation.data
    if terminal is None or not deployment.compiled:
        raise UserError(
            f"The EA is deployed, but this system cannot start the terminal's programs. {BY_HAND}"
        )
    # A new folder for each run, so that an old report can never pass for this one.
    folder = atomic.unused(data / OURS / "tests" / deployment.expert.parent.name)
    folder.mkdir(parents=True)
    expert, report = deployment.expert.relative_to(data / EXPERTS), folder / "report.htm"
    stem = report.relative_to(data).with_suffix("")
    (folder / INI_NAME).write_bytes(tester_ini(manifest, expert, deployment.inputs.name, stem, real_ticks))
    magic = int(expert_inputs(model)["InpMagic"])
    log_path = installation.common_files / tester_log_path(manifest.symbol, manifest.timeframe, magic)
    stamp_before = _stamp(log_path)
    switches: dict[str, Path | None] = {"config": folder / INI_NAME}
    run_program(terminal, switches | ({"portable": None} if installation.portable else {}), LIMIT_SECONDS)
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
