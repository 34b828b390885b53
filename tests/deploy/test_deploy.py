import dataclasses
import errno
import itertools
import os
import sys
from contextlib import suppress
from pathlib import Path, PureWindowsPath

import pytest

from bridge.deploy import doctor, editor, expert, update
from bridge.deploy.deployment import deploy
from bridge.deploy.installation import Installation, command_line, find_installations
from offline import Settings
from offline.core import atomic
from offline.core.errors import UserError
from offline.market.market import Market
from offline.model.backtest import backtest
from tests.markets import random_bars, random_market
from tests.policies import busy_model
from tests.reports import log_rows, report_rows, write_log, write_report

MARKET = random_market(24 * 10)
FOLDER = "MQL5/Experts/goexplore/EURUSD_H1"
TEST = ("deploy", "my model", "--test", "--data", "EURUSD_H1.csv", "--clock", "ny+7")


def changed(model, **changes):
    return dataclasses.replace(model, manifest=model.manifest.replace(**changes))


@pytest.fixture(scope="module")
def trained():
    model = busy_model(MARKET.slice(0, 120), Settings(deposit=2500))
    tested = {"first_tested": MARKET.time(120), "last_tested": MARKET.time(-1)}
    return changed(model, **tested, verdict="no edge", reasons=("It lost.",))


@pytest.fixture(autouse=True)
def model(trained, tmp_path, install):
    (tmp_path / "my model").mkdir()
    trained.write(tmp_path / "my model")
    random_bars(len(MARKET)).to_csv(tmp_path / "EURUSD_H1.csv", index=False)
    return trained


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def settings_in(path):
    content = path.read_bytes()
    assert content.startswith(b"\xff\xfe")
    return dict(line.split("=", 1) for line in content.decode("utf-16").split("\r\n") if "=" in line)


def prepare_run(programs, model, spoil=lambda deals: deals):
    """What the stand-in terminal's test will come to."""
    market = Market.load("EURUSD_H1.csv", clock="ny+7").slice(120)
    result = backtest(model, market)
    write_report(programs / "report.htm", report_rows(spoil(result.deals), market, deposit=2500.0))
    log = programs / "Files" / expert.tester_log_path("EURUSD", "H1", expert.expert_inputs(model)["InpMagic"])
    log.parent.mkdir(parents=True)
    write_log(log, log_rows(result, model))


def test_a_folder_gets_the_ea_its_inputs_and_the_export_script(goexplore, model):
    result = goexplore("deploy", "my model", "--out", "für MT5", "--json").json
    root = Path("für MT5").resolve()
    assert (Path(result["expert"]), result["compiled"]) == (root / FOLDER / "GoExplore.mq5", False)
    assert (root / FOLDER / "policy.onnx").read_bytes() == model.graph
    assert "#include" not in (root / "MQL5/Scripts/goexplore/ExportHistory.mq5").read_text(encoding="ascii")
    inputs = settings_in(Path(result["inputs"]))
    assert inputs.keys() == expert.expert_inputs(model).keys()
    assert (inputs["InpAllowWithoutEdge"], inputs["InpMaxDrawdown"]) == ("false", "-1")


def test_the_ini_tests_open_prices_on_the_held_out_days(model, tmp_path):
    ini = settings_in(deploy(model, tmp_path / "out").expert.with_name("tester.ini"))
    assert ini["Expert"] == r"goexplore\EURUSD_H1\GoExplore.ex5"
    assert (ini["FromDate"], ini["ToDate"], ini["Model"]) == ("2021.01.11", "2021.01.16", "2")
    assert (ini["Deposit"], ini["Leverage"], ini["UseCloud"]) == ("2500", "1:100", "0")


def test_without_a_terminal_a_folder_is_written_with_the_verdict_and_what_to_do(goexplore):
    outcome = goexplore("deploy", "my model")
    assert (Path("deployed") / FOLDER / "GoExplore.mq5").is_file()
    for words in ("No terminal was found", "Verdict: NO EDGE", "It lost.", "Open Data Folder", "F7"):
        assert words in outcome.out


def test_whatever_is_replaced_is_kept(model, tmp_path):
    first = deploy(model, tmp_path / "out")
    first.inputs.write_text("InpLot=0.5", encoding="utf-16")
    before = contents(first.expert.parent)
    second = deploy(changed(model, verdict="edge"), tmp_path / "out")
    assert contents(second.previous / "EURUSD_H1") == before != contents(second.expert.parent)
    assert (second.previous / "replaced" / first.inputs.name).read_text(encoding="utf-16") == "InpLot=0.5"
    assert deploy(model, tmp_path / "out", replace_edge=True).previous not in (None, second.previous)
    assert len(list((tmp_path / "out/MQL5/Experts").rglob("*.mq5"))) == 1


def test_a_symbols_name_stays_text(model, tmp_path):
    assert deploy(changed(model, symbol="../EUR/USD"), tmp_path).expert.parent.name == "___EUR_USD_H1"
    with pytest.raises(UserError, match="cannot hold Symbol"):
        deploy(changed(model, symbol="EURUSD\nUseCloud=1"), tmp_path)


@pytest.mark.parametrize("portable", [False, True])
def test_a_clean_log_and_a_new_program_are_success_though_the_exit_code_is_one(goexplore, install, portable):
    data, _ = install(portable=portable)
    result = goexplore("deploy", "my model", *(["--terminal", data] if portable else []), "--json").json
    assert result["compiled"]
    assert (data / FOLDER / "GoExplore.ex5").is_file()


@pytest.mark.parametrize(
    ("habit", "words"),
    [
        ("errors", "GoExplore.mq5(12,5) : error 256"),
        ("silent", "logged no result"),
        ("no program", "wrote no GoExplore.ex5"),
        ("hangs", "had not finished"),
    ],
)
def test_a_failed_compilation_leaves_the_ea_in_place(goexplore, install, monkeypatch, habit, words):
    data, programs = install()
    goexplore("deploy", "my model")
    before = contents(data)
    (programs / "habit.txt").write_text(habit, encoding="utf-8")
    monkeypatch.setattr(editor, "under_wine", lambda: False)
    if habit == "hangs":
        monkeypatch.setattr(editor, "LIMIT_SECONDS", 0.2)
    outcome = goexplore("deploy", "my model")
    assert (outcome.code, words in outcome.err) == (2, True)
    assert contents(data) == before


def test_an_editor_that_this_system_cannot_start_leaves_compiling_to_the_trader(goexplore, install):
    _, programs = install()
    (programs / "MetaEditor64.exe").write_bytes(b"MZ\0\0")
    outcome = goexplore("deploy", "my model")
    assert (outcome.code, "not compiled yet" in outcome.out) == (0, True)


@pytest.mark.parametrize("portable", [False, True])
def test_out_into_a_terminals_folder_warns_that_the_program_is_gone(goexplore, install, portable):
    data, _ = install(portable=portable)
    goexplore("deploy", "my model", "--terminal", data)
    for _ in range(2):
        said = goexplore("deploy", "my model", "--out", data).out
        assert ("before the terminal restarts" in said, "Copy " in said) == (True, False)


def test_an_editor_that_logs_nothing_under_wine_leaves_compiling_to_the_trader(
    goexplore, install, monkeypatch
):
    data, programs = install()
    goexplore("deploy", "my model")
    before = contents(data)
    (programs / "habit.txt").write_text("silent", encoding="utf-8")
    if sys.platform == "win32":
        monkeypatch.setattr(editor, "under_wine", lambda: True)
    assert ("nothing was deployed" in goexplore(*TEST).err, contents(data)) == (True, before)
    outcome = goexplore("deploy", "my model")
    assert (outcome.code, "not compiled yet" in outcome.out) == (0, True)
    assert [path.name for path in (data / FOLDER).glob("GoExplore.*")] == ["GoExplore.mq5"]


def test_of_two_terminals_none_is_guessed(goexplore, install):
    folders = [install(name=name)[0] for name in ("Live", "Demo")]
    outcome = goexplore("deploy", "my model")
    assert outcome.code == 2
    assert all(str(data) in outcome.err and not (data / FOLDER).exists() for data in folders)


def test_an_uninstalled_terminal_is_skipped_and_one_under_wine_is_found(install):
    (install()[1] / "terminal64.exe").unlink()
    wine = Path.home() / ".mt5/drive_c/Program Files/MetaTrader 5"
    (wine / "MQL5").mkdir(parents=True)
    assert [each.data for each in find_installations()] == [wine]


def test_on_windows_the_path_is_quoted_and_the_switch_is_not():
    line = command_line(
        PureWindowsPath("C:/MT 5/e.exe"), {"compile": PureWindowsPath("C:/Zoë M/a.mq5"), "portable": None}
    )
    assert line == r'"C:\MT 5\e.exe" /compile:"C:\Zoë M\a.mq5" /portable'


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--terminal", "."], "no MQL5 folder"),
        (["--out", "EURUSD_H1.csv"], "is a file"),
        (["--out", "x", "--test"], "uses no terminal"),
        (["--test"], "needs a terminal"),
        (["--real-ticks"], "Add --test"),
    ],
)
def test_options_that_cannot_work_are_refused(goexplore, arguments, words):
    outcome = goexplore("deploy", "my model", *arguments)
    assert (outcome.code, words in outcome.err) == (2, True)


def test_one_command_tests_and_compares_deals_and_decisions(goexplore, install, model):
    prepare_run(install()[1], model)
    result = goexplore(*TEST, "--json").json
    assert (result["comparison"]["outcome"], result["mismatches"]) == ("identical", [])
    assert result["comparison"]["decisions"] == {"compared": 120, "same": 120}


def test_on_real_ticks_other_prices_are_costs(goexplore, install, model):
    data, programs = install()
    prepare_run(
        programs, model, lambda deals: deals.assign(price=deals["price"] + 2e-5 * (deals["type"] == "buy"))
    )
    assert "SAME DECISIONS, OTHER COSTS" in goexplore(*TEST, "--real-ticks").out
    assert settings_in(data / "goexplore/tests/EURUSD_H1/tester.ini")["Model"] == "4"


def test_an_earlier_report_never_passes_for_a_test_that_did_not_run(goexplore, install, model):
    _, programs = install()
    prepare_run(programs, model)
    assert goexplore(*TEST).code == 0
    (programs / "habit.txt").write_text("already running", encoding="utf-8")
    outcome = goexplore(*TEST)
    assert (outcome.code, "close it first" in outcome.err) == (2, True)


def test_a_test_without_history_is_refused_before_anything_is_installed(goexplore, install):
    data, _ = install()
    outcome = goexplore("deploy", "my model", "--test")
    assert ("goexplore sync" in outcome.err, (data / FOLDER).exists()) == (True, False)


@pytest.mark.parametrize("habit", ["updates and returns", "updates and stays closed"])
def test_a_test_outlives_a_pending_update(goexplore, install, model, monkeypatch, habit):
    _, programs = install(habit)
    prepare_run(programs, model)
    monkeypatch.setattr(update, "RETURN_SECONDS", 0)
    assert goexplore(*TEST, "--json").json["outcome"] == "identical"
    assert (programs / "starts.txt").read_text(encoding="utf-8").split() == ["started"] * 2


def test_an_update_that_never_ends_is_named_and_a_past_one_is_not_blamed(goexplore, install, monkeypatch):
    _, programs = install("updates for ever")
    monkeypatch.setattr(update, "RETURN_SECONDS", 0)
    monkeypatch.setattr(update, "POLL_SECONDS", 0.02)
    assert "let it finish the update" in goexplore(*TEST).err
    (programs / "habit.txt").write_text("already running", encoding="utf-8")
    assert "close it first" in goexplore(*TEST).err


def test_a_weekly_model_is_not_tested(goexplore, install, model):
    data, _ = install()
    changed(model, timeframe="W1").write(Path("my model"))
    outcome = goexplore(*TEST)
    assert (outcome.code, "only 100 weeks" in outcome.err, list((data / "MQL5").iterdir())) == (2, True, [])


@pytest.mark.parametrize("verdict", ["no edge", "too little data"])
@pytest.mark.parametrize("command", [TEST[:2], TEST])
def test_an_edge_ea_gives_way_to_a_worse_verdict_only_when_told_to(
    goexplore, install, model, verdict, command
):
    data, programs = install()
    prepare_run(programs, model)
    for _ in range(2):
        deploy(changed(model, verdict="edge"), Installation(data))
    before = contents(data)
    changed(model, verdict=verdict).write(Path("my model"))
    outcome = goexplore(*command)
    assert (outcome.code, "--replace-edge" in outcome.err, contents(data)) == (2, True, before)
    assert goexplore(*command, "--replace-edge").code == 0
    assert f'"{verdict}"' in (data / FOLDER / "Model.mqh").read_text(encoding="ascii")


def test_a_compiled_ea_whose_verdict_is_lost_may_have_an_edge(model, tmp_path):
    (tmp_path / FOLDER).mkdir(parents=True)
    (tmp_path / FOLDER / "GoExplore.ex5").touch()
    with pytest.raises(UserError, match="may have the verdict"):
        deploy(model, tmp_path)


@pytest.mark.parametrize(
    "symbols",
    [
        ("Золото", "Платин"),
        ("黄金", "白银", "__"),
        ("EURUSD+", "EURUSD#", "EURUSD_"),
        ("Ö\U00020000", "Ö\U00020001"),
    ],
)
def test_each_symbol_has_its_own_folder_and_keeps_it(model, tmp_path, symbols):
    first, again = (
        [deploy(changed(model, symbol=symbol), tmp_path) for symbol in order]
        for order in (symbols, symbols[::-1])
    )
    assert len({each.expert for each in first}) == len({each.inputs for each in first}) == len(symbols)
    assert [each.expert for each in first] == [each.expert for each in again[::-1]]


@pytest.mark.parametrize(
    ("symbol", "literal", "name"),
    [("黄金", r"\x9ec4\x91d1", "___H1"), ("us30.CASH", "US30.cash", "US30_cash_H1")],
)
def test_an_ea_of_the_first_version_is_the_one_that_is_guarded_and_replaced(
    model, tmp_path, symbol, literal, name
):
    folder = (tmp_path / FOLDER).with_name(name)
    folder.mkdir(parents=True)
    header = f'#define MODEL_SYMBOL "{literal}"\r\n#define MODEL_VERDICT "edge"\r\n'
    (folder / "Model.mqh").write_bytes(header.encode())
    assert deploy(changed(model, symbol="白银"), tmp_path).expert.parent != folder
    with pytest.raises(UserError, match="has the verdict `edge`"):
        deploy(changed(model, symbol=symbol), tmp_path)
    assert deploy(changed(model, symbol=symbol, verdict="edge"), tmp_path).expert.parent == folder


class Killed(BaseException):
    pass


def at_each_change(monkeypatch, step, error, for_good):
    """From the `step`th change to a folder on, `error` is raised once, or for good as if the process had died."""
    count = itertools.count()

    def guarded(call):
        def run(*arguments, **options):
            if (number := next(count)) == step or (for_good and number > step):
                raise error
            return call(*arguments, **options)

        return run

    for name in ("replace", "rename", "rmdir"):
        monkeypatch.setattr(os, name, guarded(getattr(os, name)))
    return count


@pytest.mark.parametrize("error", [OSError(errno.EIO, "Input/output error"), KeyboardInterrupt(), Killed()])
def test_a_redeploy_that_stops_at_any_step_leaves_one_whole_ea(model, tmp_path, monkeypatch, error):
    old = changed(model, verdict="edge")
    new = changed(old, max_spread_points=77, rules=old.manifest.rules.replace(max_drawdown_percent=9.0))
    whole = [contents(deploy(each, tmp_path / "whole").expert.parent) for each in (old, new)]
    for step in itertools.count():
        root = tmp_path / str(step)
        deploy(old, root)
        before = contents(root / "MQL5")
        with monkeypatch.context() as patch, suppress(type(error)):
            count = at_each_change(patch, step, error, for_good=isinstance(error, Killed))
            deploy(new, root)
        if not isinstance(error, Killed):
            assert contents(root / "MQL5") == before or contents(root / FOLDER) == whole[1]
        elif not (root / FOLDER).exists():
            assert [check.status for check in doctor._installation(Installation(root))][-1] == "problem"
        with pytest.raises(UserError, match="has the verdict `edge`"):
            deploy(model, root)
        assert contents(root / FOLDER) in whole
        assert list((root / FOLDER).parent.iterdir()) == [root / FOLDER]
        if next(count) <= step:
            break
    assert step > 5


def test_an_ea_whose_folder_another_program_holds_stays_whole(goexplore, model, monkeypatch):
    folder = deploy(
        changed(model, rules=model.manifest.rules.replace(max_drawdown_percent=9.0)), Path("out")
    ).expert.parent
    before = contents(Path("out"))
    monkeypatch.setattr(atomic, "PAUSES_SECONDS", (0,))

    def held(call):
        def run(source, target):
            if Path(source) == folder:
                raise PermissionError(errno.EACCES, "Access is denied", str(source))
            call(source, target)

        return run

    for name in ("replace", "rename"):
        monkeypatch.setattr(os, name, held(getattr(os, name)))
    outcome = goexplore("deploy", "my model", "--out", "out")
    assert (outcome.code, f"{folder}: " in outcome.err, "has it open" in outcome.err) == (2, True, True)
    assert contents(Path("out")) == before
