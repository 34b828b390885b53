"""The two values of `--fqf-design`, side by side. docs/learners.md has the same table in words."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Design:
    nets_positions: bool
    """Whether a sale first takes a unit off the longs, and a purchase off the shorts."""
    balance_share: float
    """Of the reward, how much is the change in balance. The rest is the change in equity."""
    imitation_weight: float
    """Of the loss in Phase 2 for not choosing the archive's action."""
    archive_share: float
    """Of the updates, how many go to Phase 2."""
    updates: int
    batch: int
    learning_rate: float
    target_updates: int
    """Updates between two copies into the target network."""
    actors: int
    updates_a_step: int
    buffer: int


DESIGNS = {
    "compact": Design(
        nets_positions=True,
        balance_share=0.0,
        imitation_weight=0.1,
        archive_share=1 / 6,
        updates=6000,
        batch=256,
        learning_rate=3e-3,
        target_updates=50,
        actors=1024,
        updates_a_step=8,
        buffer=131_072,
    ),
    "article": Design(
        nets_positions=False,
        balance_share=0.5,
        imitation_weight=0.0,
        archive_share=1 / 3,
        updates=1200,
        batch=32,
        learning_rate=1e-3,
        target_updates=100,
        actors=64,
        updates_a_step=4,
        buffer=16_384,
    ),
}
