"""Names in an expression that stand for numbers, and sums of numbers where a whole one is needed."""

import ast
import functools
import operator
import re
from collections.abc import Callable, Mapping

Number = int | float
ARITHMETIC: dict[type[ast.AST], Callable[[float, float], float]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
}


@functools.lru_cache(maxsize=256)
def names_in(text: str) -> frozenset[str]:
    """Every word that could be a parameter."""
    return frozenset(re.findall(r"\w+", text))


class WithValues(ast.NodeTransformer):
    """Puts each parameter's value in the place of its name."""

    def __init__(self, values: Mapping[str, Number]) -> None:
        self.values = values

    def visit_Name(self, node: ast.Name) -> ast.expr:
        if node.id not in self.values:
            return node
        value = self.values[node.id]
        size = ast.copy_location(ast.Constant(abs(value)), node)
        return ast.copy_location(ast.UnaryOp(ast.USub(), size), node) if value < 0 else size

    def visit_Attribute(self, node: ast.Attribute) -> ast.expr:
        """Its name is a symbol's."""
        return node


def worked_out(node: ast.expr) -> float | None:
    """The value of plain arithmetic on numbers, such as `2 * 20`; None of anything else."""
    match node:
        case ast.Constant(int() | float() as number) if number < 1e30:
            return float(number)
        case ast.UnaryOp(ast.USub(), operand) if (value := worked_out(operand)) is not None:
            return -value
        case ast.BinOp(left, sign, right) if type(sign) in ARITHMETIC:
            one, other = worked_out(left), worked_out(right)
            divides_by_zero = other == 0 and isinstance(sign, ast.Div | ast.FloorDiv)
            if one is not None and other is not None and not divides_by_zero:
                return ARITHMETIC[type(sign)](one, other)
    return None
