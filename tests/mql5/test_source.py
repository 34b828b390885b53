"""The shipped and generated MQL5 stays inside the allowlist."""

import dataclasses
import re
from importlib import resources

import pytest

from bridge.deploy.expert import expert_inputs, write_expert, write_export_script
from offline import Settings
from offline.core.errors import UserError
from tests.harness.allowlist import faults
from tests.harness.scripted import live, scripted_model
from tests.harness.source import statements
from tests.harness.terminal import Program, ProgramStopped
from tests.harness.translate import translate


def test_every_shipped_file_and_the_generated_one_pass(sample_model, tmp_path):
    programs = write_expert(sample_model, tmp_path), write_export_script(tmp_path)
    assert [faults(program) for program in programs] == [[], []]
    shipped = {
        file.name for file in resources.files("bridge.mql5").iterdir() if file.name.endswith((".mq5", ".mqh"))
    }
    assert {statement[0].file for program in programs for statement in statements(program)} == shipped | {
        "Model.mqh"
    }


@pytest.mark.parametrize(
    "source",
    [
        *(f"void f(int a) {{ {body} }}" for body in (
            "auto b = a;", "int *b;", "int &b = a;", "f(&a);", "a = std::abs(a);", "a = abs(a);", "a = 1L;", "a = 010;",
            "int color = 1;", "int Comment = 1;", "int b[a];", "int b{1};", "int b(1);", "int b, c;", "goto end;",
            "while(int b = a) a--;", "MqlTick t = {0};", "MqlTick t; a = t->bid;", "MqlTick t; a = t.no_such_field;",
            "a = Ask;", "unsigned b;", "[](){};", "if(a and a) a = 1;", 'Print("\\u00e9");',
        )),
        "void f(double a[]) {}",
        "void f(MqlTick tick) {}",
        "MqlTick f() {}",
        "struct S { int a = 1; };",
        "struct S { int a[2]; };",
        "#if 1",
        "#include <Trade/Trade.mqh>",
        '#import "user32.dll"',
        "#property strict",
        '#resource "..\\\\policy.onnx" as uchar Graph[]',
        "int a = 1;\ninput int b = a;",
        f"input int a = 1; // {'long ' * 13}",
        "void OnInit() {}",
        "// \N{EURO SIGN}\nint a;",
    ],
)  # fmt: skip
def test_what_metaeditor_may_reject_is_caught(tmp_path, source):
    (tmp_path / "a.mq5").write_text(source, encoding="utf-8")
    assert faults(tmp_path / "a.mq5")


def test_what_is_known_of_a_symbol_is_in_its_record_and_in_no_global(tmp_path):
    source = [
        (statement[0].file, " ".join(token.text for token in statement))
        for statement in statements(write_expert(scripted_model(), tmp_path))
    ]
    variables = {name for _, text in source for name in re.findall(r"^(?!struct)\w+ (\w+) [=;\[]", text)}
    assert variables == {"g_symbols", "g_account", "g_chart", "g_summer"}
    by_the_chart = {
        file for file, text in source if re.search(r"\b(_Symbol|_Point|_Digits|g_symbols)\b", text)
    }
    assert by_the_chart == {"GoExplore.mq5"}


def test_an_index_out_of_range_or_a_zero_divide_stops_a_program(tmp_path):
    source = "input int InpAt = 0; void OnStart() { double a[1]; a[0] = 0.0; Print(DoubleToString(1.0 / a[InpAt])); }"
    (tmp_path / "a.mq5").write_text(source, encoding="utf-8")
    for index, error in enumerate(["zero divide", "array out of range"]):
        with pytest.raises(ProgramStopped, match=error):
            live([(0, 0)], InpAt=index).run_script(Program.of(tmp_path / "a.mq5"))


def test_a_symbols_name_stays_text(tmp_path):
    name = 'A"; #import "x" //\\\n\N{EURO SIGN}1\N{ROCKET}'
    path = write_expert(scripted_model(symbol=name), tmp_path)
    assert faults(path) == []
    assert translate(path)[1]["MODEL_SYMBOL"] == name


def test_a_model_without_whole_test_vectors_is_not_deployed(tmp_path):
    for model in (dataclasses.replace(scripted_model(), checks=()), scripted_model(window=2)):
        with pytest.raises(UserError, match="test vectors"):
            write_expert(model, tmp_path)


def test_the_inputs_are_the_eas_own_and_no_default_belongs_to_one_model(tmp_path):
    model = scripted_model(Settings(max_daily_loss_percent=3))
    inputs = expert_inputs(model)
    declared = [
        words[2].text
        for words in statements(write_expert(model, tmp_path))
        if words[0].text == "input" and len(words) > 3
    ]
    assert list(inputs) == declared
    assert (inputs["InpMaxDailyLoss"], inputs["InpAllowWithoutEdge"], inputs["InpServerClock"]) == (
        -1,
        False,
        "",
    )
    assert inputs == expert_inputs(scripted_model(graph_hash="other"))
