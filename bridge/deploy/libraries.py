"""Whether the libraries load. This must work when they do not, so it imports none, nor `offline`, which needs numpy."""

import importlib
import importlib.util
import platform
import re
import traceback
from collections.abc import Iterator

from bridge.deploy.check import Check

# Those with compiled code. Each is named by a module that loads that code.
LIBRARIES = (
    "numpy",
    "pandas",
    "pyarrow",
    "numba",
    "torch",
    "onnx",
    "onnxruntime",
    "scipy.linalg",
    "pydantic_core",
    "lxml.etree",
    "matplotlib",
    "psutil",
)
OPTIONAL_LIBRARIES = ("xgboost", "MetaTrader5")
EXTRAS = {"xgboost": "xgboost", "sb3": "stable_baselines3", "dask": "distributed"}
OWN_PACKAGES = ("bridge", "offline")
LOADER_WORDS = re.compile(r"DLL load failed|\.dll\b|shared object", re.IGNORECASE)
INSTALL_RUNTIME = "Install the Microsoft Visual C++ Redistributable (x64), from microsoft.com."
REINSTALL = "run `pip install --force-reinstall -c constraints.txt .` in the goexplore folder."


def examine_libraries() -> Iterator[Check]:
    yield Check("Python", "ok", f"{platform.python_version()} on {platform.system()} {platform.machine()}")
    for module in (*LIBRARIES, *OPTIONAL_LIBRARIES):
        name = module.partition(".")[0]
        try:
            importlib.import_module(module)
        except Exception as error:  # a missing DLL or a clash of versions can raise anything
            is_absent = isinstance(error, ModuleNotFoundError) and error.name == name
            if not (is_absent and module in OPTIONAL_LIBRARIES):
                said = _last_line(_loader_error(error) or error)
                yield Check(name, "problem", f"cannot be loaded: {said}", _remedy(error))
            if name == "numpy":  # the others need it, and some print a traceback without it
                return
        else:
            yield Check(name, "ok", getattr(importlib.import_module(name), "__version__", "loaded"))
    yield _extras()


def load_failure(error: BaseException) -> str | None:
    """What to tell the user, if `error` comes from a library whose compiled code cannot be loaded."""
    cause = _loader_error(error)
    if cause is None:
        return None
    library = _library_being_imported(cause) or "A library"
    return f"{library} cannot be loaded: {_last_line(cause)}\n{_remedy(cause)}"


def _loader_error(error: BaseException | None) -> BaseException | None:
    """Libraries wrap the system's refusal in errors of any type. A user's own file may be called x.dll too."""
    if error is None:
        return None
    from_loading = (
        isinstance(error, ImportError)
        or (isinstance(error, OSError) and not error.filename)
        or _library_being_imported(error)
    )
    own = error if from_loading and LOADER_WORDS.search(str(error)) else None
    return _loader_error(error.__cause__) or own


def _library_being_imported(error: BaseException) -> str | None:
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    modules = [frame.f_globals.get("__name__", "") for frame in frames if frame.f_code.co_name == "<module>"]
    packages = [module.partition(".")[0] for module in modules]
    return next((package for package in reversed(packages) if package not in OWN_PACKAGES), None)


def _last_line(error: BaseException) -> str:
    return str(error).strip().rpartition("\n")[2]


def _remedy(error: BaseException) -> str:
    if "dll" in str(_loader_error(error) or "").lower():
        return f"{INSTALL_RUNTIME} If that does not help, {REINSTALL}"
    return f"To mend the install, {REINSTALL}"


def _extras() -> Check:
    missing = [extra for extra, module in EXTRAS.items() if importlib.util.find_spec(module) is None]
    if not missing:
        return Check("Extras", "ok", ", ".join(EXTRAS))
    remedy = f'Only some learners and --scheduler need them: pip install ".[{",".join(missing)}]"'
    return Check("Extras", "note", f"{', '.join(missing)} not installed", remedy)
