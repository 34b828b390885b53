"""Keeps a program inside plain, documented MQL5: g++ accepts much that MetaEditor does not.

A name must be a keyword below, one of `api.hpp`, or declared by the program.
"""

import functools
import itertools
import re
from collections.abc import Iterator
from pathlib import Path

from tests.harness.source import Token, is_function, statements

API = Path(__file__).with_name("api.hpp")
TYPES = {
    "void",
    "bool",
    "uchar",
    "ushort",
    "int",
    "uint",
    "long",
    "ulong",
    "float",
    "double",
    "string",
    "datetime",
}
KEYWORDS = TYPES | {"const", "input", "struct", "true", "false"}
KEYWORDS |= {"if", "else", "for", "while", "switch", "case", "break", "continue", "return"}
OPERATORS = {*"+-*/%=<>!&|?:,;.()[]{}", "++", "--", "+=", "-=", "*=", "==", "!=", "<=", ">=", "&&", "||"}
PROPERTIES = {"copyright", "version", "description", "script_show_inputs"}
HANDLERS = {
    "OnInit": "int OnInit ( )",
    "OnDeinit": "void OnDeinit ( const int reason )",
    "OnTick": "void OnTick ( )",
    "OnTimer": "void OnTimer ( )",
    "OnTrade": "void OnTrade ( )",
    "OnStart": "void OnStart ( )",
}
# Words of MQL5 that C++ would take as names.
RESERVED = {
    "color",
    "complex",
    "export",
    "group",
    "interface",
    "matrix",
    "matrixf",
    "pack",
    "sinput",
    "vector",
    "vectorf",
}
NUMBER = re.compile(r"(0|[1-9]\d*)(\.\d+)?(e[-+]\d+)?")
STRING = re.compile(r'"([ !#-\[\]-~]|\\[nrt\\"]|\\x[0-9a-f]{4})*"')
LONGEST_NAME = 63


@functools.cache
def api() -> dict:
    """`api.hpp` by kind: enumerations and structures with their members, functions with their signatures."""
    text = re.sub(r"//.*", "", API.read_text(encoding="utf-8"))
    return {
        "enumerations": {
            name: re.findall(r"\w+", rest) for name, rest in re.findall(r"ENUM\((\w+),([^)]*)\)", text)
        },
        "structures": {
            name: {field: kind for kind, field in re.findall(r"(\w+) (\w+);", body)}
            for name, body in re.findall(r"struct (\w+) \{(.*?)\}", text, re.DOTALL)
        },
        "functions": re.findall(r"^(?:template <[^>]*> )?(\w+) (\w+)\((.*?)\)(?:;| \{)", text, re.MULTILINE),
        "constants": dict(re.findall(r"\b([A-Z][A-Z0-9_]+) = ([^,;]+)", text)),
        "variables": re.findall(r"^extern .*&(\w+);", text, re.MULTILINE),
    }


@functools.cache
def api_names() -> frozenset[str]:
    parts = api()
    members = [member for members in parts["enumerations"].values() for member in members]
    functions = [name for _, name, _ in parts["functions"]]
    listed = (*parts["enumerations"], *parts["structures"], *parts["constants"], *parts["variables"])
    return frozenset([*listed, *members, *functions, "EnumToString"])


def faults(path: Path) -> list[str]:
    """Each place where the program at `path`, with its includes, leaves the allowed language."""
    checker = Checker()
    found = [
        f"{token.file}:{token.line}: {reason}: {token.text}"
        for statement in statements(path)
        for token, reason in checker.check(statement)
    ]
    for file in checker.files:
        text = path.with_name(file).read_text(encoding="utf-8")
        if not text.isascii():
            found.append(f"{file}: not ASCII")
        labels = re.findall(r"^input .*?// (.*)", text, re.MULTILINE)
        found += [f"{file}: label too long: {label}" for label in labels if len(label) > LONGEST_NAME]
    return found


def declared_names(path: Path) -> set[str]:
    checker = Checker()
    for statement in statements(path):
        list(checker.check(statement))
    return checker.declared


Faults = Iterator[tuple[Token, str]]


class Checker:
    def __init__(self):
        self.structures = set(api()["structures"])
        self.fields = {field for fields in api()["structures"].values() for field in fields}
        self.declared, self.macros, self.files = set(), set(), set()

    def is_type(self, token: Token) -> bool:
        return token.text in TYPES or token.text in self.structures or token.text in api()["enumerations"]

    def is_constant(self, token: Token) -> bool:
        return (
            token.kind in ("number", "string") or token.text in self.macros or token.text in ("true", "false")
        )

    def check(self, statement: list[Token]) -> Faults:
        first, words = statement[0], [token.text for token in statement]
        self.files.add(first.file)
        if first.kind == "directive":
            yield from self._directive(statement)
            return
        if words[:2] == ["input", "group"]:
            return
        if first.text == "struct":
            self.structures.add(words[1])
            yield from self._declare(statement[1])
            for token, after in itertools.pairwise(statement):
                if token.text in "=(:" or (token.text == "[" and after.text != "]"):
                    yield token, "a structure holds only fields and dynamic arrays"
        if first.text == "input" and not (words[4:-2] in ([], ["-"]) and self.is_constant(statement[-2])):
            yield statement[2], "an input's default is one constant"
        if is_function(statement):
            yield from self._function(statement, words)
        yield from self._tokens(statement, words.index("{") if is_function(statement) and "{" in words else 0)

    def _directive(self, statement: list[Token]) -> Faults:
        first, words = statement[0], [token.text for token in statement]
        if first.text == "#define":
            yield from self._declare(statement[1])
            self.macros.add(words[1])
            yield from self._tokens(statement[1:], 0)
        elif first.text == "#resource":
            yield from self._declare(statement[4])
            if (
                len(words[1]) - 2 > LONGEST_NAME
                or re.search(r"\.\.|:", words[1])
                or words[2:4] not in (["as", "uchar"], ["as", "double"])
            ):
                yield statement[1], "not a resource that MetaEditor takes"
        elif first.text != "#property" or words[1] not in PROPERTIES:
            yield first, "directive not allowed"

    def _function(self, statement: list[Token], words: list[str]) -> Faults:
        if words[0] in self.structures:
            yield statement[1], "a structure is not returned"
        if words[1] in HANDLERS and " ".join(words[: words.index(")") + 1]) != HANDLERS[words[1]]:
            yield statement[1], "not this handler's signature"

    def _declare(self, name: Token) -> Faults:
        self.declared.add(name.text)
        if name.text in RESERVED | KEYWORDS or name.text in api_names() or len(name.text) > LONGEST_NAME:
            yield name, "name is reserved or too long"

    def _tokens(self, tokens: list[Token], parameters_end: int) -> Faults:
        edge = Token("edge", "", "", 0)
        padded = [edge, edge, *tokens, edge, edge]
        for at, token in enumerate(tokens):
            earlier, before, _, after, later = padded[at : at + 5]
            by_reference = before.text == "&" and self.is_type(earlier)
            if token.kind == "name" and (self.is_type(before) or by_reference):
                yield from self._declare(token)
                is_parameter = 1 < at < parameters_end
                if by_reference and not is_parameter:
                    yield token, "only parameters are references"
                if (
                    is_parameter
                    and not by_reference
                    and (after.text == "[" or before.text in self.structures)
                ):
                    yield token, "arrays and structures are passed by reference"
                if after.text == "[" and later.text != "]" and not self.is_constant(later):
                    yield token, "an array's size is a literal"
                if (
                    after.text in ("{", ":")
                    or (after.text == "(" and at != 1)
                    or (after.text == "," and not is_parameter)
                ):
                    yield token, "not a plain declaration"
                if earlier.text == "(" and padded[at - 1].text in ("if", "while", "switch"):
                    yield token, "declared in a condition"
            elif reason := self._misuse(earlier, before, token):
                yield token, reason

    def _misuse(self, earlier: Token, before: Token, token: Token) -> str | None:
        if token.kind == "name":
            known = self.fields if before.text == "." else KEYWORDS | api_names()
            return None if token.text in known or token.text in self.declared else "name not allowed"
        if token.kind == "number":
            return None if NUMBER.fullmatch(token.text) else "number not allowed"
        if token.kind == "string":
            return None if STRING.fullmatch(token.text) else "string not allowed"
        if token.kind == "character":
            return None
        if token.text not in OPERATORS:
            return "operator not allowed"
        follows_value = before.text in ")]" or (
            before.kind in ("name", "number") and before.text not in KEYWORDS
        )
        if (token.text == "*" and (self.is_type(before) or not follows_value)) or (
            token.text in ("&", "[") and not follows_value and not self.is_type(before)
        ):
            return "pointers and lambdas are not MQL5"
        if token.text == "{" and (
            before.text in ("(", ",", "return") or (before.text == "=" and earlier.text != "]")
        ):
            return "braces are only an array's value"
        return None
