"""MQL5 source as tokens, with its includes in place."""

import re
from pathlib import Path
from typing import NamedTuple

TOKEN = re.compile(
    r"""(?P<space>\s+)
    |(?P<comment>//[^\n]*|/\*.*?\*/)
    |(?P<directive>\#\w+)
    |(?P<string>"(?:[^"\\\n]|\\.)*")
    |(?P<character>'(?:[^'\\\n]|\\.)')
    |(?P<number>\d(?:[eE][-+]|[\w.'])*)
    |(?P<name>[A-Za-z_]\w*)
    |(?P<operator>->|::|\.\.\.|\+\+|--|&&|\|\||<<|>>|[-+*/%&|^<>=!]=|.)""",
    re.VERBOSE | re.DOTALL | re.ASCII,
)
ESCAPES = {"n": "\n", "r": "\r", "t": "\t", "\\": "\\", '"': '"', "'": "'"}


class Token(NamedTuple):
    kind: str
    text: str
    file: str
    line: int


def tokenize(path: Path) -> list[Token]:
    tokens, line = [], 1
    for match in TOKEN.finditer(path.read_text(encoding="utf-8")):
        if match.lastgroup not in ("space", "comment"):
            tokens.append(Token(match.lastgroup, match[0], path.name, line))
        line += match[0].count("\n")
    return tokens


def statements(path: Path, included: set[Path] | None = None) -> list[list[Token]]:
    """The program's top level: each directive, variable, structure and function is one list."""
    included = set() if included is None else included
    tokens, found, start = tokenize(path), [], 0
    while start < len(tokens):
        statement = tokens[start : (start := _end(tokens, start))]
        if statement[0].text != "#include" or statement[1].kind != "string":
            found.append(statement)
        elif (other := path.with_name(string_value(statement[1]))) not in included:
            included.add(other)
            found += statements(other, included)
    return found


def _end(tokens: list[Token], start: int) -> int:
    first, depth = tokens[start], 0
    one_line = first.kind == "directive" or [token.text for token in tokens[start : start + 2]] == [
        "input",
        "group",
    ]
    for at in range(start + 1, len(tokens)):
        text = tokens[at].text
        if one_line:
            if tokens[at].line != first.line:
                return at
            continue
        depth += (text == "{") - (text == "}")
        if depth == 0 and (
            text == ";" or (text == "}" and not (at + 1 < len(tokens) and tokens[at + 1].text == ";"))
        ):
            return at + 1
    return len(tokens)


def is_function(statement: list[Token]) -> bool:
    return statement[0].kind != "directive" and len(statement) > 2 and statement[2].text == "("


def string_value(token: Token) -> str:
    text = re.sub(
        r"\\(x[0-9a-fA-F]{1,4}|.)",
        lambda match: ESCAPES.get(match[1]) or chr(int(match[1][1:], 16)),
        token.text[1:-1],
    )
    return text.encode("utf-16", "surrogatepass").decode("utf-16")
