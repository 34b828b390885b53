"""The EA that a refresh would replace: which model it runs, at what size and under which limits."""

import calendar
import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from bridge.deploy import deployed, swap
from bridge.deploy.deployment import EXPERTS, OURS
from bridge.deploy.installation import read_text
from bridge.deploy.model_files import MODEL_FILE
from bridge.reconcile.log import model_name
from offline.core import atomic
from offline.core.errors import UserError
from offline.core.settings import NO_LIMITS
from offline.model.folder import Model
from offline.model.resizing import resized

LIMITS = (*NO_LIMITS, "day_reset_hour", "day_reset_clock")
EXITS = ("lifetime_bars", "close_before_weekend", "stop_loss_percent", "take_profit_percent")
CONSTANT = re.compile(r"^#define MODEL_(\w+) (.*?)\s*$", re.MULTILINE)
MEMBERS_ARRAY = re.compile(r"^const \w+ MEMBER_(\w+)\[\] = \{(.*)\};", re.MULTILINE)


@dataclass(frozen=True)
class Installed:
    folder: Path
    values: dict[str, list[str]]
    """From its header, as text: one for each symbol, or one for all."""

    @classmethod
    def find(cls, model: Model, root: Path) -> Self | None:
        """The EA in the model's place under `root`, if there is one."""
        experts = root / EXPERTS / OURS
        if not experts.is_dir():
            return None
        with atomic.locked(root / OURS / "deploy"):
            swap.recover(experts)
            folder = deployed.folder_for(model.manifest, experts)
            if not folder.exists():
                return None
            header = read_text(folder / MODEL_FILE) if (folder / MODEL_FILE).is_file() else ""
        literals = {name: [text] for name, text in CONSTANT.findall(header)}
        literals |= {name: texts.split(", ") for name, texts in MEMBERS_ARRAY.findall(header)}
        values = {name.lower(): [text.strip('"') for text in texts] for name, texts in literals.items()}
        if not values.keys() >= {"name", "last_trained", "lot", "max_units", "max_drawdown_percent"}:
            raise UserError(
                f"The size and limits of the EA in {folder} are unknown, since its {MODEL_FILE} is missing or "
                "damaged. Nothing was changed. Deploy the model again."
            )
        return cls(folder, values)

    @property
    def is_compiled(self) -> bool:
        return any(self.folder.glob("*.ex5"))

    def runs(self, model: Model) -> bool:
        """A rule's graph is the same after a refresh, and with other stops, so the date and the exits count too."""
        manifests = [member.manifest for member in model.members]
        last_trained = calendar.timegm(max(each.last_trained for each in manifests).timetuple())
        names = [model_name(each.graph_hash) for each in manifests]
        has_its_exits = all(
            list(map(json.loads, self.values[name])) == [getattr(each.rules, name) for each in manifests]
            for name in EXITS
            if name in self.values
        )
        return (
            self.values["name"] == names
            and self.values["last_trained"] == [str(last_trained)]
            and has_its_exits
        )

    def fitted(self, model: Model) -> Model:
        """`model` at this EA's size and under its limits, which `deploy` may have been given."""
        limits: dict[str, Any] = {name: self.values[name][0] for name in LIMITS if name in self.values}
        if risk_percent := float(self.values.get("risk_percent", ["0"])[0]):
            return resized(model, risk_percent=risk_percent, **limits)
        sizes = zip(self.values["lot"], self.values["max_units"], strict=True)
        lots = [round(float(lot) * int(units), 8) for lot, units in sizes]
        by_symbol = dict(zip(deployed.symbols_in(self.folder), lots, strict=True))
        return Model.of(
            [
                resized(member, max_position=by_symbol.get(member.manifest.symbol, min(lots)), **limits)
                for member in model.members
            ]
        )
