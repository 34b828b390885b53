"""Every learner's held-out deals on a few markets, to hold a change of code to the same results.

python -m benchmarks.deals FOLDER [LEARNER ...]

What FOLDER lacks is saved there, and what it has is compared. So run it before the change, and again after.
"""

import sys
import tempfile
from pathlib import Path

import offline
from benchmarks.markets import planted, reference_data

LEARNERS = {
    "goexplore": {},
    "qtable": {},
    "meta": {},
    "fqf": {"steps": 600},
    **{name: {"steps": 20_000} for name in ("ppo", "a2c", "dqn")},
}
BARS = 20_000


def cases() -> dict[str, tuple[Path, dict[str, object]]]:
    history = reference_data() / "history"
    return {
        "trend": (planted("trend", 1) / "EURUSD_H1.csv", {}),
        "snapback, netting, stops": (
            planted("snapback", 1) / "EURUSD_H1.csv",
            {"account": "netting", "stop_loss_percent": 0.4, "take_profit_percent": 0.5},
        ),
        "GBPCAD": (history / "GBPCAD_H1.csv", {"slippage_points": 1}),
    }


def main(folder: Path, learners: list[str]) -> int:
    folder.mkdir(parents=True, exist_ok=True)
    changed = 0
    for name, (path, given) in cases().items():
        market = offline.Market.load(path).slice(-BARS)
        for learner in learners or LEARNERS:
            settings = offline.Settings(learner=learner, **LEARNERS[learner], **given)
            with tempfile.TemporaryDirectory() as ledger:
                deals = offline.train(market, settings, ledger=ledger).backtest.deals
            saved, text = folder / f"{learner}, {name}.csv", deals.to_csv(index=False, lineterminator="\n")
            if saved.exists():
                outcome = "the same" if saved.read_text("utf-8") == text else "CHANGED"
            else:
                outcome = "saved"
                saved.write_text(text, "utf-8")
            changed += outcome == "CHANGED"
            print(f"{learner:<10}{name:<26}{len(deals):>6} deals, {outcome}", flush=True)
    return changed


if __name__ == "__main__":
    if len(sys.argv) < 2 or set(sys.argv[2:]) - set(LEARNERS):
        raise SystemExit(__doc__)
    sys.exit(main(Path(sys.argv[1]), sys.argv[2:]) > 0)
