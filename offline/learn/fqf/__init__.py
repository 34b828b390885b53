"""The article's learner."""

from typing import Any, Literal, TypedDict

from offline.core.errors import UserError
from offline.core.settings import DeviceSettings, FeatureSettings, SearchSettings, setting
from offline.learn.fqf.designs import DESIGNS
from offline.learn.shared.learner import Learner, Plot, Section

USUAL_UPDATES = f"{DESIGNS['compact'].updates:,}, or {DESIGNS['article'].updates:,} in the article's design"


class FqfSettings(DeviceSettings, FeatureSettings, SearchSettings):
    phases: Literal["all", "archive", "rewards"] = setting(
        "all", "Which get the updates: the search's archive (Phase 2), rewards (Phase 3), or both"
    )
    steps: int | None = setting(None, "Updates of the network", unset=USUAL_UPDATES, ge=1)
    fqf_discount: float = setting(
        0.85, "What a reward counts for when it comes one tradable bar later", ge=0, lt=1
    )
    fqf_design: Literal["compact", "article"] = setting(
        "compact", "The state, network and reward: a compact set that learns faint edges, or the article's"
    )

    def require_agreement(self) -> None:
        if self.feature and self.fqf_design == "article":
            raise UserError("--feature works with --fqf-design compact only: the article's state is fixed.")


class Losses(TypedDict):
    """A point for each equal share of a phase's updates."""

    phase: str
    updates: list[int]
    quantile_loss: list[float]


class Findings(TypedDict, total=False):
    exploration: dict[str, Any]
    fqf: list[Losses]


TEMPLATE = """
<h2>Training loss <span class="tag">training bars</span></h2>
<p class="note">A falling loss shows that the network fits the training bars, not that it has an edge.</p>
"""


def charts(findings: Findings) -> list[Plot]:
    curves = {losses["phase"]: (losses["updates"], losses["quantile_loss"]) for losses in findings["fqf"]}
    return [Plot("Updates", "Quantile loss", curves)]


LEARNER = Learner(
    summary="The article's method: FQF on four actions, taught by the archive of paths.",
    learn="offline.learn.fqf.learning:learn",
    settings=FqfSettings,
    section=Section(TEMPLATE, charts),
    presets={
        "article": {
            "risk_percent": 0.0,
            "stop_loss_percent": 0.0,
            "fqf_discount": 0.3,
            "fqf_design": "article",
        }
    },
    opens_single_units=True,
)
