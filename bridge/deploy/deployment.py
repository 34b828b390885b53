"""Laying a model out as an Expert Advisor, in a terminal's data folder or in a folder to copy there."""

import dataclasses
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bridge.deploy import deployed, swap
from bridge.deploy.configuration import set_file, tester_ini
from bridge.deploy.editor import compile_source
from bridge.deploy.expert import EXPORT_SCRIPT_FILE, expert_inputs, write_expert, write_export_script
from bridge.deploy.installation import Installation
from bridge.deploy.model_files import Value
from offline.core import atomic
from offline.core.errors import UserError
from offline.history.catalogue import instrument
from offline.model.folder import Manifest, Model

EXPERTS = Path("MQL5/Experts")
OURS = Path("goexplore")
"""Our folder in the data folder, in MQL5/Experts and in MQL5/Scripts."""
INI_NAME = "tester.ini"
TEST_BY_HAND = (
    "Deploy without --test, run the tester by hand, and give its report to `goexplore reconcile --model`."
)
REFUSED = "On a real account the EA refuses to trade it unless you override that."
PRACTICE_ADVICE = (
    "It is a practice model, from made-up bars. It trades in the tester or on a demo account, where you should expect "
    "it to lose its costs, and never on a real one."
)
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
    dropped: list[str]
    """Symbols that the replaced EA traded, and this one does not."""
    rivals: dict[str, list[str]]
    """The other EAs' folders that trade any of its symbols on its timeframe, with those symbols."""

    def as_json(self) -> dict[str, Any]:
        places = {field.name: getattr(self, field.name) for field in dataclasses.fields(self)[1:]}
        ini = self.expert.with_name(INI_NAME)
        return places | {
            "tester_ini": ini,
            "symbols": self.manifest.symbols,
            "risk_percent": self.manifest.rules.risk_percent,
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
        yield _size_line(manifest)
        if self.dropped:
            yield (
                f"It no longer trades {', '.join(self.dropped)}, and closes what is open there at its lifetime "
                "or a loss limit."
            )
        if manifest.practice:
            yield PRACTICE_ADVICE
        else:
            yield f"Verdict: {manifest.verdict.upper()}. {VERDICT_ADVICE[manifest.verdict]}"
            yield from (f"  {reason}" for reason in manifest.reasons)
        steps = []
        if not self.in_terminal:
            steps.append(
                f"Copy {self.root / 'MQL5'} into the terminal's data folder (File > Open Data Folder)."
            )
        if not self.compiled:
            steps.append(f"Open {self.expert.relative_to(self.root)} in MetaEditor and compile it (F7).")
        if not self.compiled and self.in_terminal and self.previous:
            steps[-1] += " Do so before the terminal restarts, or its chart may lose the EA."
        steps += [
            f"If a chart runs the EA in {name}, remove it there: it trades {', '.join(symbols)} too, and this one "
            "takes its positions over."
            for name, symbols in self.rivals.items()
        ]
        others = len(manifest.symbols) - 1
        chart = instrument(manifest.symbol).name if manifest.practice else manifest.symbol
        steps.append(
            f"Refresh the Navigator, drag the EA onto a chart of {chart} {manifest.timeframe}, "
            "and turn Algo Trading on."
            + (f" That one chart trades all {others + 1} symbols." if others else "")
        )
        if self.previous:
            steps[-1] += " A chart that runs the previous one needs no second."
        yield "Next:"
        yield from (f"  {number}. {step}" for number, step in enumerate(steps, 1))


def _size_line(manifest: Manifest) -> str:
    rules = manifest.rules
    if rules.risk_percent:
        return f"Size: by risk, for a usual daily move of {rules.risk_percent:g}% of the account."
    whose = f" in {manifest.symbol}" if len(manifest.symbols) > 1 else ""
    return f"Size: fixed lots, at most {rules.lot * rules.max_units:g} a side{whose}."


def deploy(
    model: Model,
    destination: Path | Installation,
    replace_edge: bool = False,
    must_compile: bool = False,
    given_inputs: Mapping[str, Value] | None = None,
) -> Deployment:
    """Deploy into any folder, or into a terminal and compile there. If that fails, the EA in place stays.

    `given_inputs` take the place of the EA's defaults in its .set file.
    """
    model.require_graph()
    manifest = model.manifest
    terminal = destination if isinstance(destination, Installation) else None
    root = destination.data if isinstance(destination, Installation) else destination.resolve()
    if root.is_file():
        raise UserError(f"{root} is a file. Give --out a folder.")
    experts = root / EXPERTS / OURS
    with atomic.locked(root / OURS / "deploy"):
        swap.recover(experts)
        folder = deployed.folder_for(manifest, experts)
        if not replace_edge:
            deployed.require_no_worse(manifest, folder)
        dropped = deployed.dropped_symbols(manifest, folder)
        shared = deployed.shared_symbols(manifest, experts)
        rivals = {other.name: symbols for other, symbols in shared.items() if other != folder}
        in_terminal = terminal is not None or Installation(root).is_a_terminals or any(folder.glob("*.ex5"))
        inputs = root / "MQL5/Profiles/Tester" / f"{OURS}_{folder.name}.set"
        script = root / "MQL5/Scripts" / OURS / EXPORT_SCRIPT_FILE
        files = {inputs: set_file({**expert_inputs(model), **(given_inputs or {})}), script: _export_script()}
        previous = atomic.unused(root / OURS / "previous" / folder.name)
        with swap.staging(folder) as new:
            source = write_expert(model, new).name
            (new / inputs.name).write_bytes(files[inputs])
            ini = tester_ini(manifest, OURS / folder.name / source, inputs.name, Path(inputs.stem))
            (new / INI_NAME).write_bytes(ini)
            compiled = terminal is not None and compile_source(terminal, new / source)
            if must_compile and not compiled:
                raise UserError(
                    f"MetaEditor cannot be run from here, so nothing was deployed. {TEST_BY_HAND}"
                )
            _install(new, folder, files, previous)
    kept = previous if previous.exists() else None
    return Deployment(
        manifest, root, in_terminal, folder / source, inputs, script, compiled, kept, dropped, rivals
    )


def _export_script() -> bytes:
    with tempfile.TemporaryDirectory() as scratch:
        return write_export_script(Path(scratch)).read_bytes()


def _install(new: Path, folder: Path, files: dict[Path, bytes], previous: Path) -> None:
    """All or nothing. What is replaced is first copied out of MQL5, so that the Navigator never offers two EAs."""
    before = {path: path.read_bytes() for path in files if path.is_file()}
    changed = {path: content for path, content in files.items() if content != before.get(path)}
    replaced = {path: before[path] for path in changed if path in before}
    if folder.exists() or replaced:
        with atomic.new_folder(previous) as kept:
            _copy_files(folder, kept / folder.name)
            for path, content in replaced.items():
                _write(kept / "replaced" / path.name, content)
    written = []
    try:
        for path, content in changed.items():
            _write(path, content)
            written.append(path)
        swap.swap(new, folder)
    except BaseException:
        if new.exists():  # otherwise Ctrl-C came too late, and all is in place
            for path in written:
                if path in replaced:
                    _write(path, replaced[path])
                else:
                    path.unlink()
            shutil.rmtree(previous, ignore_errors=True)
        raise
    swap.clear_up(folder)


def _copy_files(folder: Path, copy: Path) -> None:
    """Not `shutil.copytree`, whose error is a list of all that failed, and whose copies can be read-only."""
    for path in folder.rglob("*"):
        if path.is_file():
            target = copy / path.relative_to(folder)
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, target)


def _write(path: Path, content: bytes) -> None:
    with atomic.replacing_file(path) as draft:
        draft.write_bytes(content)
