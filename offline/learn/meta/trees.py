"""XGBoost's trees as arrays, walked by gathers, so that the graph needs only standard tensor operators."""

import json
from typing import Any

import torch
from torch import Tensor, nn


class Trees(nn.Module):
    """A multi-class booster's probabilities. Its base score must be the same for every class."""

    roots: Tensor
    measures: Tensor
    thresholds: Tensor
    left: Tensor
    right: Tensor
    leaves: Tensor

    def __init__(self, booster: Any, depth: int) -> None:
        super().__init__()
        model = json.loads(booster.save_raw("json"))["learner"]["gradient_booster"]["model"]
        self.depth, self.classes = depth, max(model["tree_info"]) + 1
        # Grouped by class. A leaf keeps its value among the split conditions, and leads to itself.
        order = sorted(range(len(model["trees"])), key=model["tree_info"].__getitem__)
        trees = [model["trees"][index] for index in order]

        def joined(name: str) -> Tensor:
            return torch.cat([torch.tensor(tree[name]) for tree in trees])

        sizes = torch.tensor([len(tree["left_children"]) for tree in trees])
        self.register_buffer("roots", sizes.cumsum(0) - sizes)
        self.register_buffer("measures", joined("split_indices"))
        self.register_buffer("thresholds", joined("split_conditions").float())
        self.register_buffer("leaves", self.thresholds.double())
        for side in ("left", "right"):
            children, offsets = joined(f"{side}_children"), self.roots.repeat_interleave(sizes)
            self.register_buffer(
                side, torch.where(children < 0, torch.arange(len(children)), children + offsets)
            )

    def forward(self, values: Tensor) -> Tensor:
        nodes = self.roots.expand(values.shape[0], -1)
        for _ in range(self.depth):
            below = values.gather(1, self.measures[nodes]) < self.thresholds[nodes]
            nodes = torch.where(below, self.left[nodes], self.right[nodes])
        margins = self.leaves[nodes].reshape(-1, self.classes, len(self.roots) // self.classes).sum(2)
        return margins.softmax(1).float()
