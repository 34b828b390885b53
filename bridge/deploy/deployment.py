"""Laying a model out as an Expert Advisor, in a terminal's data folder or in a folder to copy there."""

import dataclasses
import re
import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bridge.deploy.configuration import set_file, tester_ini
from bridge.deploy.editor import compile_source
from bridge.deploy.expert import EXPORT_SCRIPT_FILE, expert_inputs, write_expert, write_export_script
from bridge.deploy.installation import Installation
from offline import atomic
from offline.errors import UserError
from offline.model.folder import Manifest, Model

EXPERTS = Path("MQL5/Experts")
OURS = Path("goexplore")
"""Our folder in the data folder, in MQL5/Experts and in MQL5/Scripts."""
INI_NAME = "tester.ini"
REFUSED = "On a real account the EA refuses to trade it unless you override that."
VERDICT_ADVICE = {
    "edge": "Held-out bars are no promise: run it on a demo account first.",
    "no edge": f"Expect it to lose its costs. {REFUSED}",
    "too little data": f"Nothing shows that it earns. {REFUSED}",
}


@dataclass(frozen=True)
class Deployment:
    manifest: Manifest
    root: Path
    in_terminal: bool
    expert: Path
    inputs: Path
    script: Path
    compiled: bool
    previous: Path | None
    """Where everything that this deployment replaced is kept."""

    def as_json(self) -> dict[str, Any]:
        places = {field.name: getattr(self, field.name) for field in dataclasses.fields(self)[1:]}
        ini = self.expert.with_name(INI_NAME)
        return places | {
            "tester_ini": ini,
            "verdict": self.manifest.verdict,
            "reasons": self.manifest.reasons,
        }

    def lines(self) -> Iterator[str]:
        manifest = self.manifest
        yield f"Deployed {self.expert}" + (
            " and compiled it." if self.compiled else ". It is not compiled yet."
        )
        if self.previous:
            yield f"The previous deployment is kept in {self.previous}."
        yield f"Verdict: {manifest.verdict.upper()}. {VERDICT_ADVICE[manifest.verdict]}"
        yield from (f"  {reason}" for reason in manifest.reasons)
        steps = []
        if not self.in_terminal:
            steps.append(
                f"Copy {self.root / 'MQL5'} into the terminal's data folder (File > Open Data Folder)."
            )
        if not self.compiled:
            steps.append(f"Open {self.expert.relative_to(self.root)} in MetaEditor and compile it (F7).")
        steps.append(
            f"Refresh the Navigator, drag the EA onto a chart of {manifest.symbol} {manifest.timeframe}, "
            "and turn Algo Trading on."
        )
        yield "Next:"
        yield from (f"  {number}. {step}" for number, step in enumerate(steps, 1))


def deploy(model: Model, destination: Path | Installation) -> Deployment:
    """Deploy into any folder, or into a terminal and compile there. If that fails, the EA in place stays."""
    manifest = model.manifest
    terminal = destination if isinstance(destination, Installation) else None
    root = destination.data if isinstance(destination, Installation) else destination.resolve()
    if root.is_file():
        raise UserError(f"{root} is a file. Give --out a folder.")
    # One place for each symbol and timeframe, so that a chart finds the new model where the old one was.
    name = re.sub(r"[^\w-]", "_", f"{manifest.symbol}_{manifest.timeframe}", flags=re.ASCII)
    folder = root / EXPERTS / OURS / name
    inputs = root / "MQL5/Profiles/Tester" / f"{OURS}_{name}.set"
    script = root / "MQL5/Scripts" / OURS / EXPORT_SCRIPT_FILE
    with tempfile.TemporaryDirectory() as scratch:
        files = {
            inputs: set_file(expert_inputs(model)),
            script: write_export_script(Path(scratch)).read_bytes(),
        }
    staged, previous = (
        atomic.unused(folder.with_name(f"{name}-new")),
        atomic.unused(root / OURS / "previous" / name),
    )
    try:
        with atomic.new_folder(staged) as draft:
            source = write_expert(model, draft).relative_to(draft)
            (draft / inputs.name).write_bytes(files[inputs])
            ini = tester_ini(manifest, OURS / name / source, inputs.name, Path(f"{OURS}_{name}"))
            (draft / INI_NAME).write_bytes(ini)
        compiled = terminal is not None and compile_source(terminal, staged / source)
        for path, content in files.items():
            _write_keeping(path, content, previous / "replaced")
        _swap(staged, folder, previous / name)
    finally:
        shutil.rmtree(staged, ignore_errors=True)
    kept = previous if previous.exists() else None
    return Deployment(manifest, root, terminal is not None, folder / source, inputs, script, compiled, kept)


def _write_keeping(path: Path, content: bytes, keep: Path) -> None:
    if path.is_file() and path.read_bytes() != content:
        keep.mkdir(parents=True, exist_ok=True)
        shutil.copy2(path, keep)
    with atomic.replacing_file(path) as draft:
        draft.write_bytes(content)


def _swap(new: Path, folder: Path, kept: Path) -> None:
    """The old EA leaves MQL5, so that the Navigator never offers two."""
    if folder.exists():
        kept.parent.mkdir(parents=True, exist_ok=True)
        shutil.move(folder, kept)
    try:
        atomic.move(new, folder)
    except OSError:
        if kept.exists():
            shutil.move(kept, folder)
        raise
