"""The one exception for failures that the user can mend."""

import importlib
import textwrap
from types import ModuleType


class UserError(ValueError):
    """An expected failure. Its message names the cause and the remedy."""


def briefly(error: BaseException) -> str:
    """Another library's error, in one short line."""
    first_line = next(iter(str(error).strip().splitlines()), "")
    return f"{type(error).__name__}: {textwrap.shorten(first_line, 240, placeholder='...')}"


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional library, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise UserError(
            f'This needs {module}, which is not installed. In the goexplore folder, run: pip install ".[{extra}]"'
        ) from error
