"""goexplore functions"""

from typing import Annotated

from bridge.cli.help import option
from bridge.cli.output import Json, emit


def functions(
    like: Annotated[
        str,
        option("Only those with this in their name or meaning", "all", metavar="TEXT", show_default=False),
    ] = "",
    as_json: Json = False,
) -> None:
    from offline.features.table import FUNCTIONS

    found = [each for each in FUNCTIONS.values() if like.lower() in f"{each.usage} {each.meaning}".lower()]
    rows = [{"usage": each.usage, "meaning": each.meaning, "flips": each.flips} for each in found]
    width = max((len(each.usage) for each in found), default=0)
    lines = [f"{each.usage:<{width}}  {each.meaning}{' It flips.' if each.flips else ''}" for each in found]
    emit(as_json, {"functions": rows}, lines or [f"No function's name or meaning has {like!r}."])
