"""goexplore deploy"""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from bridge.cli.help import option
from bridge.cli.options import Data, grouped
from bridge.cli.output import Json, emit
from offline.core.errors import UserError

FOLDER_WITHOUT_TERMINAL = Path("deployed")
RESIZED = "The verdict is that of the trained size and limits. `goexplore backtest` takes the same options."


@grouped
def deploy(
    model: Annotated[Path, typer.Argument(help="A model folder")],
    data: Data,
    resizing: dict[str, Any],
    terminal: Annotated[
        Path | None,
        option(
            "The data folder of the terminal to install in", "the one that is found", metavar="DATA_FOLDER"
        ),
    ] = None,
    out: Annotated[
        Path | None,
        option(
            "A folder to write the EA to, for copying to a terminal",
            "install it in the terminal",
            metavar="DIR",
        ),
    ] = None,
    test: Annotated[
        bool, typer.Option("--test", help="Run the terminal's tester on the held-out bars, and reconcile")
    ] = False,
    real_ticks: Annotated[
        bool, typer.Option("--real-ticks", help="With --test: real ticks, not open prices")
    ] = False,
    replace_edge: Annotated[
        bool, typer.Option("--replace-edge", help="Replace an `edge` EA though this model's verdict is worse")
    ] = False,
    as_json: Json = False,
) -> None:
    from bridge.deploy import deployment
    from bridge.deploy.installation import Installation, only_installation
    from offline.model.folder import Model
    from offline.model.resizing import resized

    if out and (terminal or test):
        raise UserError(
            "--out writes a folder and uses no terminal. Leave it out, or leave out --terminal and --test."
        )
    if not test and (real_ticks or data != Data()):
        raise UserError(
            "--real-ticks and the choice of history apply only to a test. Add --test, or leave them out."
        )
    loaded = resized(Model.load(model), **resizing)
    loaded.require_graph()
    notes = [RESIZED] if resizing else []
    installation = Installation.at(terminal) if terminal else None if out else only_installation()
    if not test:
        deployed = deployment.deploy(loaded, installation or out or FOLDER_WITHOUT_TERMINAL, replace_edge)
        notes += [] if installation or out else ["No terminal was found; --terminal names its data folder."]
        emit(as_json, deployed.as_json(), [*notes, *deployed.lines()])
        return

    from bridge.deploy import configuration, tester

    if installation is None:
        raise UserError("--test needs a terminal, and none was found. Name its data folder with --terminal.")
    # What can be refused is refused before anything is installed.
    manifest = loaded.manifest
    tester.require_testable(installation, manifest)
    markets = data.markets(loaded.context, manifest.symbols, manifest.timeframe)
    start, end = configuration.tester_period(manifest)
    names = tester.naming_inputs(loaded, markets.between(str(start), str(end)))
    deployed = deployment.deploy(loaded, installation, replace_edge, must_compile=True, given_inputs=names)
    print(f"The terminal is testing {start} to {end}, and closes when it is done.", file=sys.stderr)
    report, result = tester.run_tester(installation, deployed, loaded, markets, real_ticks)
    lines = [*notes, *deployed.lines(), "", f"The tester's report is {report}.", *result.lines()]
    emit(as_json, deployed.as_json() | {"report": report} | result.as_json(), lines)
