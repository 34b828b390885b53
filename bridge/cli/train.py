"""`goexplore train`."""

from datetime import datetime
from typing import Annotated

from bridge.cli import summary
from bridge.cli.options import Data, date_option, grouped
from bridge.cli.output import Json, progress_bars
from offline.learn.shared.settings import Settings, usable


@grouped
def train(
    data: Data,
    settings: Settings,
    test_from: Annotated[
        datetime | None,
        date_option("--test-from", "Hold out the bars from this date on, for the test", "the last fifth"),
    ] = None,
    out: summary.ModelOut = None,
    as_json: Json = False,
) -> None:
    market = data.markets(usable(settings).watched)
    summary.check_model_out(out)
    with progress_bars() as progress:
        from offline.workflows.train import train as run

        result = run(market, settings, test_from, progress=progress)
    summary.save_and_show(result.from_source(data.source()), out, as_json)
