"""The operators of an expression. They work in double; a condition is 1 where it holds and 0 elsewhere."""

import ast
import functools
from collections.abc import Callable

import torch
from torch import Tensor

from offline.features.chart import Chart
from offline.features.function import Function, Mirror, Mirrors

ROUNDING = 1e-9
"""Numbers that differ by less than this share are equal, so that rounding decides no tie between prices."""
LARGEST = 1e30
"""Float, which graphs put out, ends soon after."""
COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")

FLIPS, STAYS, PRICE = Mirror.FLIPS, Mirror.STAYS, Mirror.PRICE
SUM: Mirrors = {(FLIPS, FLIPS): FLIPS, (PRICE, FLIPS): PRICE, (FLIPS, PRICE): PRICE}
DIFFERENCE: Mirrors = {(FLIPS, FLIPS): FLIPS, (PRICE, FLIPS): PRICE, (PRICE, PRICE): FLIPS}
PRODUCT: Mirrors = {(FLIPS, STAYS): FLIPS, (STAYS, FLIPS): FLIPS, (FLIPS, FLIPS): STAYS}


def or_zero(values: Tensor) -> Tensor:
    """0 in place of what is no number, or is too large to be one."""
    return torch.where(values.abs() < LARGEST, values, torch.zeros_like(values))


def difference(left: Tensor, right: Tensor) -> Tensor:
    apart = left - right
    return apart * (apart.abs() > ROUNDING * left.abs()).double()


def _holds(values: Tensor) -> Tensor:
    return values.abs() > 0


def _quotient_floor(left: Tensor, right: Tensor) -> Tensor:
    quotient = or_zero(left / right)
    nearest = quotient.round()
    return nearest - (difference(quotient, nearest) < 0).double()


def _remainder(left: Tensor, right: Tensor) -> Tensor:
    return difference(left, right * _quotient_floor(left, right)) * _holds(right).double()


def _operator(name: str, code: Callable[..., Tensor], mirrors: Mirrors | None = None) -> Function:
    def on_chart(chart: Chart, *series: Tensor) -> Tensor:
        return code(*series)

    return Function(name, on_chart, mirrors=mirrors or {})


def _comparison(name: str, holds: Callable[[Tensor], Tensor]) -> Function:
    return _operator(name, lambda left, right: holds(difference(left, right)))


OPERATORS: dict[type[ast.AST], Function] = {
    ast.Add: _operator("+", lambda left, right: difference(left, -right), SUM),
    ast.Sub: _operator("-", difference, DIFFERENCE),
    ast.Mult: _operator("*", lambda left, right: or_zero(left * right), PRODUCT),
    ast.Div: _operator("/", lambda left, right: or_zero(left / right), PRODUCT),
    ast.FloorDiv: _operator("//", _quotient_floor),
    ast.Mod: _operator("%", _remainder),
    ast.Pow: _operator("**", lambda left, right: or_zero(left**right)),
    ast.USub: _operator("negative", torch.neg, {(FLIPS,): FLIPS}),
    ast.Gt: _comparison(">", lambda apart: apart > 0),
    ast.GtE: _comparison(">=", lambda apart: apart >= 0),
    ast.Lt: _comparison("<", lambda apart: apart < 0),
    ast.LtE: _comparison("<=", lambda apart: apart <= 0),
    ast.Eq: _comparison("==", lambda apart: ~_holds(apart)),
    ast.NotEq: _comparison("!=", _holds),
    ast.And: _operator("and", lambda *series: functools.reduce(torch.logical_and, map(_holds, series))),
    ast.Or: _operator("or", lambda *series: functools.reduce(torch.logical_or, map(_holds, series))),
    ast.Not: _operator("not", lambda values: ~_holds(values)),
}
