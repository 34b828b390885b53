import pandas as pd

from bridge.deploy.expert import expert_inputs
from bridge.deploy.expert import tester_log_path as log_path
from offline import Settings
from tests.harness import run_tester
from tests.harness.scripted import live
from tests.harness.venue import ACCOUNT_NUMBER
from tests.policies import busy_model

HEADER = (
    b"event,bar_time,time,model,long_units,short_units,score,lot,position,type,direction,volume,price,"
    b"requested_price,spread_points,commission,swap,profit,balance,equity,comment\r\n"
)


def test_the_log_has_each_decision_and_every_deal_the_brokers_own_included(sample):
    market = sample.slice(100, 400)
    model = busy_model(market, Settings(stop_loss_percent=0.15, take_profit_percent=0.2), reads_account=True)
    terminal = run_tester(model, market)
    log, path = terminal.log, log_path("EURUSD", "H1", expert_inputs(model)["InpMagic"])
    assert list(terminal.files) == ["\\".join(("Common", *path.parts))]
    assert terminal.log_bytes.startswith(HEADER)
    assert {line.count(b",") for line in terminal.log_bytes.splitlines()} == {HEADER.count(b",")}
    assert set(log["model"]) == {model.manifest.graph_hash[:12]}
    assert log.query("event == 'decision'")["bar_time"].tolist() == market.bars["time"].tolist()
    deals, made = log.query("event == 'deal'").reset_index(), terminal.deals.drop(columns=["reason", "magic"])
    pd.testing.assert_frame_equal(deals[made.columns], made, check_dtype=False)
    assert set(deals["comment"]) == {"goexplore", "sl", "tp", "end of test"}
    ordered = deals.query("comment == 'goexplore'")
    assert (ordered["requested_price"] == ordered["price"]).all()


def test_reconcile_reads_the_log_and_finds_the_replicas_deals(sample, sample_model, goexplore, tmp_path):
    market = sample.slice(100, 400)
    (tmp_path / "log.csv").write_bytes(run_tester(sample_model, market).log_bytes)
    sample.bars.to_csv(tmp_path / "EURUSD_H1.csv", index=False)
    (tmp_path / "model").mkdir()
    sample_model.write(tmp_path / "model")
    outcome = goexplore("reconcile", "log.csv", "--model", "model", "--data", "EURUSD_H1.csv", "--json")
    assert outcome.json["mismatches"] == []
    assert outcome.json["statistics"]["trades"] > 100


def test_a_decision_is_logged_as_the_graph_gave_it():
    terminal = live([(15, 0), (2, 0)], Settings(lifetime_bars=1))
    terminal.tick()
    terminal.play(1)
    decisions = terminal.log.query("event == 'decision'").fillna({"comment": ""})
    assert decisions[["long_units", "lot", "comment"]].to_numpy().tolist() == [
        [15, 0.01, ""],
        [2, 0.01, "lifetime"],
    ]
    assert terminal.deals["volume"].tolist() == [0.1, 0.1]


def test_a_test_starts_its_log_afresh_and_a_live_log_grows():
    for tester, decisions in ((True, 1), (False, 2)):
        terminal = live([(0, 0)] * 2, tester=tester)
        terminal.tick()
        terminal.start()
        terminal.play(1)
        assert len(terminal.log) == decisions


def test_deals_made_while_the_ea_was_off_are_logged_once_and_others_deals_never():
    terminal = live([(1, 0)])
    terminal.tick()
    terminal.stop()
    terminal.place(5, 0.3)
    terminal.close_by_hand('=cmd, "x"')
    for seconds in (60, 120):
        terminal.start()
        terminal.tick(seconds)
    deals = terminal.log.query("event == 'deal'")
    assert deals[["direction", "volume", "comment"]].to_numpy().tolist() == [
        ["in", 0.01, "goexplore"],
        ["out", 0.01, "'=cmd; 'x'"],
    ]


def test_rows_wait_while_a_spreadsheet_holds_the_log():
    terminal = live([(1, 0)], busy=".csv")
    terminal.tick()
    terminal.set(busy=None)
    terminal.tick(5)
    assert terminal.log["event"].tolist() == ["decision", "deal"]


def test_no_file_or_message_has_the_account_number():
    terminal = live([(1, 0)])
    terminal.tick()
    written = repr(terminal.files) + "".join(map(terminal.said, ("journal", "alerts", "chart")))
    assert str(ACCOUNT_NUMBER) not in written


def test_the_chart_shows_the_state_and_the_models_age():
    terminal = live([(2, 0)])
    terminal.tick()
    for words in (
        "verdict: too little data",
        "(10 days old)",
        "Trading.",
        "Held: long 0.02",
        "Server clock: ny+7",
    ):
        assert words in terminal.said("chart")
