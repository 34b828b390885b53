"""Programs that follow the release's docs/python.md keep working."""

import re
from pathlib import Path

import pytest

import offline


def examples_in(page):
    return "\n".join(re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL))


RELEASED = examples_in(Path(__file__).with_name("python_examples.md"))


@pytest.mark.skipif(
    examples_in(Path(__file__).parents[2] / "docs" / "python.md") == RELEASED,
    reason="today's page has the same examples, and tests/environment runs them",
)
def test_the_releases_examples_run_unchanged(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(RELEASED, {"__name__": "manual"})
    for name in ("first", "my-agent"):
        assert offline.Model.load(Path("models", name)).manifest.first_tested
