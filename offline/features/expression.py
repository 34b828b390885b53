"""The text form of a feature. It has Python's syntax and is parsed with `ast`, but is never run as Python."""

import ast
import difflib
import functools
import itertools
import keyword
import re
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field

from torch import Tensor

from offline.core.errors import UserError
from offline.features.chart import Chart
from offline.features.function import LONGEST_WINDOW, Function, Mirror
from offline.features.operators import COMPARISONS, LARGEST, OPERATORS
from offline.features.parameters import Number, WithValues, worked_out
from offline.features.table import FUNCTIONS

LONGEST_TEXT = 1000
DEEPEST = 40
SHOWN_CHARACTERS = 70
TOO_LONG = f"It is longer than {LONGEST_TEXT:,} characters."
TOO_DEEP = f"It is nested more than {DEEPEST} deep."
HINTS: dict[type[ast.AST], str] = {
    ast.BitAnd: "Write `and` in place of `&`.",
    ast.BitOr: "Write `or` in place of `|`.",
    ast.BitXor: "Write `**` for a power.",
    ast.Invert: "Write `not` in place of `~`.",
    ast.Subscript: "Write lag(x, n) for the value of x, n bars earlier.",
}
HABITS = {
    r"&&|\b(AND|And)\b": "Write `and`.",
    r"\|\||\b(OR|Or)\b": "Write `or`.",
    r"!(?!=)|\b(NOT|Not)\b": "Write `not`.",
    r"=>|=<|<>": "Write `>=`, `<=` or `!=`.",
    r"(?<![<>=!])=(?!=)": "Write `==` to compare.",
    r"\b\d\d?:\d\d\b": "Write a time as a whole hour: 8 <= hour < 17.",
    r"%(?= *($|[)<>,]|and\b|or\b))": "Write 1% as 0.01.",
    r"\bcross\w*(?= +[a-z])": "Write crosses_above(x, y) or crosses_below(x, y).",
}
"""From other languages: what to say of a text that cannot be read, if it has one of these patterns."""
OTHER_NAMES = {
    **dict.fromkeys(("ma", "ima", "mean", "average", "avg"), "sma"),
    **dict.fromkeys(("price", "bid", "ask"), "close"),
    **dict.fromkeys(("crossover", "cross"), "crosses_above"),
    **dict.fromkeys(("shift", "ref", "previous"), "lag"),
    **dict.fromkeys(("stdev", "stddev"), "std"),
    "crossunder": "crosses_below",
    "time": "hour",
}
NOT_IN_THE_LANGUAGE = (
    "Only numbers, names, calls, arithmetic, comparisons, `and`, `or` and `not` can be used."
)


@dataclass(frozen=True)
class Expression:
    """A function, applied to other expressions and to a whole number. Two are equal if their texts are."""

    text: str
    """Canonical: spacing, spare brackets and the spelling of numbers make no difference to it."""
    function: Function = field(compare=False, repr=False)
    series: tuple["Expression", ...] = field(compare=False, repr=False)
    number: int = field(compare=False, repr=False)
    """0 if the function takes none."""
    window: int = field(compare=False)
    """How many closed bars one value needs."""
    context: tuple[str, ...] = field(compare=False)
    """The other symbols that it reads."""
    mirror: Mirror = field(compare=False)

    @property
    def flips(self) -> bool:
        """Whether it changes sign when the chart is turned upside down."""
        return self.mirror is Mirror.FLIPS


@functools.lru_cache(maxsize=16_384)
def parse(text: str, parameters: tuple[tuple[str, Number], ...] | None = None) -> Expression:
    """Raises a `UserError` that points at the first fault. Where a text may have `parameters`, give their values."""
    return _Parser(text, parameters).whole()


def operand(expression: Expression) -> str:
    """Its text, fit to be compared with something."""
    is_condition = expression.function.name in (*COMPARISONS, "and", "or", "not")
    return f"({expression.text})" if is_condition else expression.text


class _Parser:
    """From the syntax tree to expressions, leaves first."""

    def __init__(self, text: str, parameters: tuple[tuple[str, Number], ...] | None) -> None:
        self.text = re.sub(r"\s", " ", text).strip()
        self.may_have_parameters, self.parameters = parameters is not None, dict(parameters or ())

    def whole(self) -> Expression:
        if not self.text:
            raise UserError("The expression is empty. Write one such as: close > sma(close, 20)")
        if len(self.text) > LONGEST_TEXT:
            raise self.fault_at(LONGEST_TEXT, 1, TOO_LONG)
        for place, character in enumerate(self.text):
            if not character.isprintable():
                raise self.fault_at(place, 1, f"{character!a} cannot be used.")
        # Python would take the rest for a comment, and so drop a part of the rule in silence.
        for found in re.finditer(r"""'[^']*'|"[^"]*"|#""", self.text):
            if found[0] == "#":
                raise self.fault_at(found.start(), 1, "`#` can stand only in quotes, as in '#AAPL'.close.")
        expression = self.read(self.tree(), 1)
        if len(expression.text) > LONGEST_TEXT:
            raise self.fault_at(len(self.text) - 1, 1, f"{TOO_LONG} Spaces around operators count.")
        return expression

    def tree(self) -> ast.expr:
        try:
            with warnings.catch_warnings(action="ignore"):
                tree = ast.parse(self.text, mode="eval").body
            return WithValues(self.parameters).visit(tree) if self.parameters else tree
        except (RecursionError, MemoryError):
            raise self.fault_at(0, 1, TOO_DEEP) from None
        except SyntaxError as error:
            place = error.offset - 1 if error.offset else len(self.text)
            for habit, hint in HABITS.items():
                if found := re.search(habit, self.text):
                    raise self.fault_at(found.start(), len(found[0]), hint) from None
            raise self.fault_at(place, 1, f"It cannot be read: {error.msg.rstrip('.?')}.") from None

    def read(self, node: ast.expr, depth: int) -> Expression:
        if depth > DEEPEST:
            raise self.fault(node, TOO_DEEP)
        match node:
            case ast.Constant(int() | float()):
                return self.constant(node)
            case ast.Name():
                return self.call(node, node, [], depth)
            case ast.Call(ast.Name() as name, arguments, keywords):
                if keywords:
                    usage = self.function(name).usage
                    raise self.fault(keywords[0], f"Give the values alone, in order: {usage}.")
                return self.call(node, name, arguments, depth)
            case ast.Attribute():
                return self.other_close(node)
            case ast.Compare():
                return self.comparison(node, depth)
            case ast.BinOp(left, operator, right):
                return self.operation(node, operator, [left, right], depth)
            case ast.UnaryOp(ast.UAdd(), operand):
                return self.read(operand, depth + 1)
            case ast.UnaryOp(operator, operand):
                return self.operation(node, operator, [operand], depth)
            case ast.BoolOp(operator, operands):
                for operand in operands:
                    if isinstance(operand, ast.Constant):
                        raise self.fault(
                            operand, "This is no condition. Write each in full: hour == 8 or hour == 9."
                        )
                return self.operation(node, operator, operands, depth)
        raise self.fault(node, HINTS.get(type(node), NOT_IN_THE_LANGUAGE))

    def constant(self, node: ast.Constant) -> Expression:
        assert isinstance(node.value, int | float)
        if not node.value < LARGEST:
            raise self.fault(node, f"A number must be below {LARGEST:g}.")
        number = float(node.value)

        def code(chart: Chart) -> Tensor:
            return chart.constant(number)

        return self.applied(node, Function("number", code, mirrors={(): Mirror.STAYS}))

    def other_close(self, node: ast.Attribute) -> Expression:
        symbol = _symbol(node.value)
        if not symbol:
            raise self.fault(node, "Write another symbol's close as GBPUSD.close, or as 'US 500'.close.")
        if node.attr != "close":
            raise self.fault(node, f"Of another symbol only the close is known: {symbol}.close.")

        def code(chart: Chart) -> Tensor:
            return chart.close_of(symbol)

        return Expression(_canonical(node), Function(symbol, code), (), 0, 1, (symbol,), Mirror.OTHER)

    def function(self, name: ast.Name) -> Function:
        if name.id in FUNCTIONS:
            return FUNCTIONS[name.id]
        meant = {each: function.usage for each, function in FUNCTIONS.items()}
        meant |= {other: meant[ours] for other, ours in OTHER_NAMES.items()}
        meant |= {each.lower(): each for each in self.parameters}
        near = difflib.get_close_matches(name.id.lower(), meant, n=1, cutoff=0.7)
        advice = f"Did you mean {meant[near[0]]}?" if near else "`goexplore functions` lists the names."
        is_called = self.text.encode()[name.end_col_offset :].lstrip().startswith(b"(")
        if self.may_have_parameters and not is_called and name.id.lower() not in meant:
            advice += f" If it is a parameter, give its value: --parameters {name.id}=20."
        raise self.fault(name, f"`{name.id}` is unknown. {advice}")

    def call(self, node: ast.expr, name: ast.Name, arguments: list[ast.expr], depth: int) -> Expression:
        function = self.function(name)
        if len(arguments) != len(function.parameters):
            raise self.fault(node, f"Write it as {function.usage}.")
        given_series = arguments[:-1] if function.takes_number else arguments
        series = [self.read(argument, depth + 1) for argument in given_series]
        number = 0
        if function.takes_number:
            number = self.whole_number(arguments[-1], function)
            arguments[-1] = ast.copy_location(ast.Constant(number), arguments[-1])  # for the canonical text
        given = [each.text for each in series] + [str(number)] * function.takes_number
        text = f"{function.name}({', '.join(given)})" if given else function.name
        return self.applied(node, function, series, number, text)

    def whole_number(self, node: ast.expr, function: Function) -> int:
        name, allowed = list(function.parameters)[-1], function.numbers
        for part in ast.walk(node):
            if isinstance(part, ast.Name):
                self.function(part)  # an unknown name is the first fault
        number = worked_out(node)
        if number is not None and number < 0 and name == "n":
            raise self.fault(node, "That looks ahead, at bars that have not closed. n counts bars back.")
        if number is not None and number % 1 == 0 and int(number) in allowed:
            return int(number)
        needed = f"In {function.usage}, {name} must be a whole number from {allowed[0]} to {allowed[-1]:,}"
        raise self.fault(node, f"{needed}." if number is None else f"{needed}, not {number:g}.")

    def operation(
        self, node: ast.expr, operator: ast.AST, operands: list[ast.expr], depth: int
    ) -> Expression:
        series = [self.read(operand, depth + 1) for operand in operands]
        return self.applied(node, self.operator(node, operator), series)

    def comparison(self, node: ast.Compare, depth: int) -> Expression:
        """`a < b < c` is `a < b and b < c`."""
        operands = [node.left, *node.comparators]
        series = [self.read(operand, depth + 1) for operand in operands]
        links = []
        for operator, (left, right), pair in zip(
            node.ops, itertools.pairwise(operands), itertools.pairwise(series), strict=True
        ):
            link = ast.copy_location(ast.Compare(left, [operator], [right]), node)
            links.append(self.applied(link, self.operator(node, operator), pair))
        return links[0] if len(links) == 1 else self.applied(node, OPERATORS[ast.And], links)

    def operator(self, node: ast.expr, operator: ast.AST) -> Function:
        if type(operator) not in OPERATORS:
            raise self.fault(node, HINTS.get(type(operator), NOT_IN_THE_LANGUAGE))
        return OPERATORS[type(operator)]

    def applied(
        self,
        node: ast.expr,
        function: Function,
        series: Sequence[Expression] = (),
        number: int = 0,
        text: str = "",
    ) -> Expression:
        window = function.rows_read(number) - 1 + max((each.window for each in series), default=1)
        if window > LONGEST_WINDOW:
            raise self.fault(node, f"This needs {window:,} closed bars, and the limit is {LONGEST_WINDOW:,}.")
        context = tuple(dict.fromkeys(symbol for each in series for symbol in each.context))
        mirror = function.mirror([each.mirror for each in series])
        return Expression(text or _canonical(node), function, tuple(series), number, window, context, mirror)

    def fault(self, node: ast.expr | ast.keyword, cause: str) -> UserError:
        # `ast` counts bytes of UTF-8.
        start, end = (
            len(self.text.encode()[:count].decode()) for count in (node.col_offset, node.end_col_offset)
        )
        return self.fault_at(start, end - start, cause)

    def fault_at(self, start: int, length: int, cause: str) -> UserError:
        first = max(0, start - SHOWN_CHARACTERS // 2) if len(self.text) > SHOWN_CHARACTERS else 0
        part = self.text[first : first + SHOWN_CHARACTERS]
        shown = "".join(character if character.isprintable() else "?" for character in part)
        marks = (" " * (start - first) + "^" * length)[: SHOWN_CHARACTERS + 1]
        return UserError(
            f"The expression is wrong at character {start + 1}. {cause}\n    {shown}\n    {marks}"
        )


def _symbol(node: ast.expr) -> str:
    """GBPUSD, EURUSD.m or '#AAPL'; empty if `node` is none of these."""
    suffixes = []
    while isinstance(node, ast.Attribute):
        suffixes.append(node.attr)
        node = node.value
    match node:
        case ast.Name(name) if name not in FUNCTIONS:
            return ".".join([name, *reversed(suffixes)])
        case ast.Constant(str() as name) if name.isprintable() and not suffixes:
            return name
    return ""


class _Tidy(ast.NodeTransformer):
    """Gives one spelling to what means the same."""

    def visit_Constant(self, node: ast.Constant) -> ast.expr:
        assert isinstance(node.value, int | float)
        number = float(node.value)
        whole = repr(number).endswith(".0")
        return ast.copy_location(ast.Constant(int(number) if whole else number), node)

    def visit_Attribute(self, node: ast.Attribute) -> ast.expr:
        symbol = _symbol(node.value)
        plain = (
            symbol.isascii()
            and symbol.isidentifier()
            and not keyword.iskeyword(symbol)
            and symbol not in FUNCTIONS
        )
        return ast.copy_location(
            ast.Attribute(ast.Name(symbol) if plain else ast.Constant(symbol), node.attr), node
        )

    def visit_Call(self, node: ast.Call) -> ast.AST:
        return self.generic_visit(node) if node.args else node.func

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.AST:
        return self.visit(node.operand) if isinstance(node.op, ast.UAdd) else self.generic_visit(node)


def _canonical(node: ast.expr) -> str:
    """Of a node whose parts have all been read."""
    return ast.unparse(_Tidy().visit(node))
