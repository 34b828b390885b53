"""How likely a setup is before any bar is seen. Its evidence must outweigh this, which pays for the search."""

import functools
import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from offline.explore.setups.families import FAMILIES, Family
from offline.explore.setups.setup import DISTANCES, HOLDS, Exit, Measure, Setup

MOST_CONDITIONS = 6
SPAN_RATIO = 1.35
"""Spans that are closer than this are taken for one choice, since they mostly hold on the same bars."""
THRESHOLD_CHOICES = 16  # likewise; half of them above, and half below
PRIOR_OF_A_LEVEL = 0.1  # of a stop, and of a target


@functools.cache
def distinct_spans(family: Family) -> tuple[int, ...]:
    if family.is_cycle or len(family.spans) == 1:
        return tuple(family.spans)
    shortest, longest = family.spans[0], family.spans[-1]
    count = round(math.log(longest / shortest, SPAN_RATIO)) + 1
    return tuple(np.unique(np.geomspace(shortest, longest, count).round().astype(int)).tolist())


@functools.cache
def _log_share(family: Family) -> float:
    return math.log(family.weight / sum(each.weight for each in FAMILIES))


def log_priors_of_measures(measures: Sequence[Measure]) -> np.ndarray:
    """Each stands for the spans that are nearer to it than to the others of its family, up to half a step."""
    spans = defaultdict(list)
    for family, span in measures:
        spans[family].append(span)

    def share_of_a_choice(measure: Measure) -> float:
        if measure.family.is_cycle or len(measure.family.spans) == 1:
            return 1.0
        steps = np.log(np.array(spans[measure.family]) / measure.span) / math.log(SPAN_RATIO)
        return float(np.min(steps[steps > 0], initial=1) - np.max(steps[steps < 0], initial=-1)) / 2

    choices = np.array([log_prior_of_condition(each.family) for each in measures]) + math.log(
        THRESHOLD_CHOICES
    )
    return choices + np.log([share_of_a_choice(each) for each in measures])


@functools.cache
def log_prior_of_condition(family: Family) -> float:
    """Of any one of the family's distinct conditions."""
    return _log_share(family) - math.log(len(distinct_spans(family)) * THRESHOLD_CHOICES)


@functools.cache
def log_prior_of_exit(exit: Exit) -> float:
    """Short holds are likelier, in step with the inverse root of their length."""
    hold = exit.hold**-0.5 / sum(each**-0.5 for each in HOLDS)
    one_distance = PRIOR_OF_A_LEVEL / (len(DISTANCES) - 1)
    levels = [one_distance if size else 1 - PRIOR_OF_A_LEVEL for size in (exit.stop, exit.target)]
    return math.log(hold * math.prod(levels))


def log_prior(setup: Setup) -> float:
    return log_prior_of_conditions(setup) + log_prior_of_exit(setup.exit)


def log_prior_of_conditions(setup: Setup) -> float:
    """Any number of conditions is as likely as another, and their order makes no difference."""
    conditions = sum(log_prior_of_condition(each.measure.family) for each in setup.conditions)
    orders = math.lgamma(len(setup.conditions) + 1)
    return conditions + orders - math.log(MOST_CONDITIONS)
