"""`goexplore demo`: an honest verdict on real bars, and then a find on made-up ones."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from bridge.cli import summary
from bridge.cli.help import option
from bridge.cli.options import STORE
from bridge.cli.output import Json, emit, progress_bars, quoted
from offline.core import atomic
from offline.core.progress import Progress
from offline.model.folder import REPORT_FILE

if TYPE_CHECKING:
    from offline.workflows.result import Result

SAMPLE_TEST_FROM = "2017-09-01"
"""A fifth of the sample's year would be too few days for a verdict."""


def demo(
    out: Annotated[
        Path | None,
        option("The folder for the history, the models and the EA", "an unused demo folder", metavar="DIR"),
    ] = None,
    as_json: Json = False,
) -> None:
    root = out or atomic.unused(Path("demo"))
    for name in (STORE, "MQL5"):  # the sample must not mix with real history, nor replace a real EA
        atomic.require_vacant(root / name)

    from bridge.deploy.deployment import deploy
    from bridge.sources.sync import store_practice, store_sample
    from offline.history.practice import TRUTH

    history, practice_history = store_sample(root / STORE).path, store_practice(root / "practice")
    with progress_bars() as progress:
        real, real_folder = _trained(history, SAMPLE_TEST_FROM, root, "Real bars", progress)
        practice, practice_folder = _trained(practice_history, None, root, "Made-up bars", progress)
    deployed = deploy(practice.model, root)
    lines = [
        f"1. REAL BARS: a year of EURUSD, in {history}",
        *_verdict(real, real_folder),
        "",
        f"2. MADE-UP BARS, for practice, in {practice_history}",
        f"A setup is hidden in them, and the learner was not told: {TRUTH}",
        *_verdict(practice, practice_folder),
        "",
        "3. AN EXPERT ADVISOR of the practice model",
        *deployed.lines(),
        "",
        "With your own broker's history: goexplore sync EURUSD, then goexplore train",
    ]
    made_up = summary.result_json(practice, practice_folder) | {"history": practice_history, "truth": TRUTH}
    places = {"history": history, "practice": made_up, "deployment": deployed.as_json()}
    emit(as_json, summary.result_json(real, real_folder) | places, lines)


def _trained(
    history: Path, test_from: str | None, root: Path, label: str, progress: Progress
) -> tuple["Result", Path]:
    from offline.market.market import Market
    from offline.workflows.train import train

    market, models = Market.load(history), root / summary.MODELS
    result = train(
        market,
        test_from=test_from,
        ledger=models,
        progress=lambda stage, *work: progress(f"{label}. {stage}", *work),
    )
    with summary.destination(None, models, market) as folder:
        return result.save(folder), folder


def _verdict(result: "Result", folder: Path) -> Iterator[str]:
    from offline.report.explanation import explanation_of

    told = explanation_of(result.model.manifest)
    yield from (f"It found: {rule['text']}" for rule in told.rules[:1])
    yield f"Verdict: {result.verdict.upper()}, on {summary.period(result.held_out)} that it had not seen"
    yield from (f"  {reason}" for reason in result.judgement.reasons)
    yield f"More: open {folder / REPORT_FILE}, or run goexplore explain {quoted(folder)}"
