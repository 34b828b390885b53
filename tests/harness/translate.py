"""An MQL5 program as C++.

What belongs to one model (the constants and arrays of `Model.mqh`, and resources) is left out of the C++ and
loaded at start-up, so that every model runs on one compiled program.
"""

import itertools
from pathlib import Path

from bridge.deploy.model_files import MODEL_FILE
from tests.harness.source import Token, is_function, statements, string_value

HANDLERS = {
    "OnInit": "return program::OnInit()",
    "OnDeinit": "program::OnDeinit(argument)",
    "OnTick": "program::OnTick()",
    "OnTimer": "program::OnTimer()",
    "OnTrade": "program::OnTrade()",
    "OnStart": "program::OnStart()",
}


def translate(path: Path) -> tuple[str, dict]:
    """The C++, and the values that it asks the terminal for."""
    code, loading, inputs, values, exports = [], [], [], {}, []

    def read_only(kind, name, value=None, steps=loading):
        code.append(f"{kind} {name}_value; const {kind} &{name} = {name}_value;")
        steps.append(
            f"{name}_value = {value}" if value else f'host::fill({name}_value, host::bytes("{name}"))'
        )

    for statement in statements(path):
        words = [token.text for token in statement]
        if words[0] == "#property" or words[:2] == ["input", "group"]:
            continue
        if words[0] == "#resource":
            values[words[4]] = path.with_name(string_value(statement[1])).read_bytes()
            read_only(f"Array<{words[3]}>", words[4])
        elif statement[0].file == MODEL_FILE and words[0] == "#define":
            kind, values[words[1]] = _constant(statement[2:])
            read_only(kind, words[1], f'host::value<{kind}>("{words[1]}")')
        elif statement[0].file == MODEL_FILE:
            values[words[2]] = _elements(statement[7:-2])
            read_only(f"Array<{words[1]}>", words[2], f'host::elements<{words[1]}>("{words[2]}")')
        elif words[0] == "input":
            value = f'host::input<{words[1]}>("{words[2]}", {_cpp(statement[4:-1])})'
            read_only(words[1], words[2], value, inputs)
        else:
            code.append(f'#line {statement[0].line} "{statement[0].file}"\n{_cpp(statement)}')
            if is_function(statement):
                exports += [words[1]] if words[1] in HANDLERS else []
            elif words[0] not in ("#define", "struct"):
                initial = _cpp(statement[3:-1]) if words[2] == "=" else "{}"
                loading.append(f"{words[1]}.resize(0)" if words[2] == "[" else f"{words[1]} = {initial}")
    calls = {"load": "program::load(); program::read_inputs()", "read_inputs": "program::read_inputs()"}
    calls |= {name: HANDLERS[name] for name in exports}
    lines = [
        '#include "api.hpp"',
        "namespace program {",
        *code,
        '#line 1 "generated"',
        f"void load() {{ {'; '.join(loading)}; }}",
        f"void read_inputs() {{ {'; '.join(inputs)}; }}",
        "}",
        *(
            f'extern "C" __attribute__((visibility("default"))) int {name}(int given) '
            f"{{ return host::guarded([](int argument) -> int {{ {call}; return 0; }}, given); }}"
            for name, call in calls.items()
        ),
    ]
    return "\n".join(lines) + "\n", values


def _elements(tokens: list[Token]) -> list:
    runs = itertools.groupby(tokens, lambda token: token.text == ",")
    return [_constant(list(run))[1] for is_comma, run in runs if not is_comma]


def _constant(tokens: list[Token]) -> tuple[str, object]:
    text = "".join(token.text for token in tokens)
    if tokens[0].kind == "string":
        return "string", string_value(tokens[0])
    if text in ("true", "false"):
        return "bool", text == "true"
    if text.startswith("PERIOD_"):
        return "ENUM_TIMEFRAMES", text
    if text.isdigit():
        return "int" if int(text) < 2**31 else "long", int(text)
    return "double", float(text)


def _cpp(tokens: list[Token]) -> str:
    words = [_word(token) for token in tokens]
    for at in range(2, len(tokens)):
        # `T name[]`, `T name[size]` and `T &name[]`; `a & b[i]` has an index where a parameter has none.
        by_reference = tokens[at - 2].text == "&" and tokens[at].text == "[" and tokens[at + 1].text == "]"
        kind = tokens[at - 2 - by_reference]
        if tokens[at].text != "[" or tokens[at - 1].kind != "name" or kind.kind != "name":
            continue
        if kind.text not in ("return", "else", "case"):
            words[at - 2 - by_reference] = f"Array<{kind.text}>"
            if tokens[at + 1].text == "]":
                words[at : at + 2] = "", ""
            else:
                words[at], words[at + 2] = "(", ")"
    previous = [tokens[0], *tokens]
    return "".join(
        ("\n" * (token.line - before.line) or " ") + word
        for before, token, word in zip(previous, tokens, words, strict=False)
    )


def _word(token: Token) -> str:
    if token.kind == "string":
        data = string_value(token).encode()
        plain = (chr(byte) if chr(byte).isalnum() and byte < 128 else f"\\{byte:03o}" for byte in data)
        return f'string("{"".join(plain)}")'
    return token.text
