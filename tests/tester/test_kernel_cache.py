import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numba
import platformdirs
import pytest

from offline.tester import kernel_cache, money

PACKAGE = Path(kernel_cache.__file__).parents[1]
KERNEL = """
from offline.tester.compiled import kernel
from offline.tester import (
    middle,
)
@kernel
def answer():
    return middle.VALUE
"""
PROGRAM = """
import json, numba
from offline.tester.top import answer
print(json.dumps([answer(), bool(answer.stats.cache_hits), numba.config.CACHE_DIR]))
"""


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache/goexplore-kernels"


def folder_for(source):
    source.parent.mkdir(exist_ok=True)
    source.touch()
    return kernel_cache.cache_folder.__wrapped__(source)


def test_a_kernel_is_kept_outside_the_install_until_something_that_it_imports_is_edited(tmp_path):
    package = shutil.copytree(PACKAGE, tmp_path / "offline", ignore=shutil.ignore_patterns("__pycache__"))
    for name, text in {
        "__init__": "",
        "tester/top": KERNEL,
        "tester/middle": "from offline.market.bottom import VALUE",
        "market/bottom": "VALUE = 1",
    }.items():
        (package / f"{name}.py").write_text(text, encoding="utf-8")
    cache = str(tmp_path / "cache")

    def run():
        command, variables = [sys.executable, "-B", "-c", PROGRAM], os.environ | {"NUMBA_CACHE_DIR": cache}
        return json.loads(subprocess.check_output(command, cwd=tmp_path, env=variables))

    assert [run(), run()] == [[1, False, cache], [1, True, cache]]
    (package / "market/bottom.py").write_text("VALUE = 2", encoding="utf-8")
    assert run() == [2, False, cache]
    assert not list(package.rglob("__pycache__"))


def test_kernels_are_in_the_users_cache_folder_and_numbas_own_setting_is_untouched():
    chosen = os.environ.get("NUMBA_CACHE_DIR", "")
    expected = chosen or platformdirs.user_cache_path("goexplore", appauthor=False)
    assert Path(money.whole_cents.stats.cache_path).is_relative_to(Path(expected).absolute())
    assert chosen == numba.config.CACHE_DIR


def test_two_installs_of_the_same_source_do_not_share(home, tmp_path):
    first, second = (folder_for(tmp_path / install / "step.py") for install in "ab")
    assert first != second
    assert first.parent == second.parent == home


def test_the_least_recently_used_are_dropped(home, tmp_path, monkeypatch):
    monkeypatch.setattr(kernel_cache, "KEPT_FOLDERS", 2)
    used, unused = (folder_for(tmp_path / name) for name in ("used.py", "unused.py"))
    os.utime(used, (1e9, 1e9))
    os.utime(unused, (1.1e9, 1.1e9))
    folder_for(tmp_path / "used.py")
    new = folder_for(tmp_path / "new.py")
    assert set(home.iterdir()) == {used, new}


def test_a_cache_that_cannot_be_written_is_done_without(home, tmp_path):
    home.parent.touch()
    assert folder_for(tmp_path / "step.py") is None
