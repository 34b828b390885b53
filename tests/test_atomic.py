import errno
import os
from pathlib import Path

import pytest
from filelock import FileLock

from offline.core import atomic
from offline.core.errors import UserError


def test_a_file_that_cannot_be_replaced_is_reported_under_its_own_name(tmp_path, monkeypatch):
    def held(draft, target):
        raise PermissionError(errno.EACCES, "Access is denied", str(draft), None, str(target))

    path = tmp_path / "EURUSD_H1.toml"
    path.write_bytes(b"old")
    monkeypatch.setattr(atomic, "PAUSES_SECONDS", ())
    if os.name != "nt":  # there, the open file is enough
        monkeypatch.setattr(Path, "replace", held)
    with path.open("rb"), pytest.raises(PermissionError) as caught, atomic.replacing_file(path) as draft:
        draft.write_bytes(b"new")
    assert (caught.value.filename, "partial" in str(caught.value)) == (str(path), False)
    assert (list(tmp_path.iterdir()), path.read_bytes()) == ([path], b"old")


def test_a_file_in_a_new_folder_is_reported_under_the_folders_own_name(tmp_path):
    with pytest.raises(FileNotFoundError) as caught, atomic.new_folder(tmp_path / "model") as draft:
        (draft / "test" / "deals.csv").touch()
    assert Path(caught.value.filename) == tmp_path.resolve() / "model/test/deals.csv"


def test_a_lock_that_is_never_released_ends_the_wait_with_the_files_name(tmp_path, monkeypatch):
    monkeypatch.setattr(atomic, "LOCK_SECONDS", 0.05)
    path = tmp_path / "trials.jsonl"
    with (
        FileLock(tmp_path / ".trials.jsonl.lock"),
        pytest.raises(UserError, match=r"trials\.jsonl has been in use"),
        atomic.locked(path),
    ):
        path.touch()
    assert not path.exists()
