import base64
import dataclasses
import json
import zlib

import lxml.html
import pytest

import offline
from offline.report.causes import deal_causes
from offline.report.explanation import NEVER_HELD_OUT
from offline.report.page import write_report
from tests.explained import trained
from tests.markets import momentum, random_market
from tests.report.browser import CHROMIUM, chromium, opened
from tests.report.test_browser import MARKUP, PIXEL, assert_drawn

AN_EXIT = """() => {
    const { x, y } = element("candles-chart").data.find(trace => trace.name === "Won");
    return [x.at(-1), y.at(-1)];
}"""


def test_every_entry_has_a_cause_among_the_rules():
    deals, told = trained().backtest.deals, deal_causes(trained().runs)["EURUSD"]
    entries = [
        each for each, direction in zip(told["deals"], deals["direction"], strict=True) if direction == "in"
    ]
    assert sum(bool(causes) for _, causes in entries) > 0.95 * len(entries) > 100


def test_a_walk_forwards_deals_are_explained_by_their_own_folds(tmp_path):
    def turning(moves, time):
        return momentum(moves, time) + 60 * (len(moves) > 1500) * (9 <= time.hour < 14)

    market, settings = random_market(4500, edge=turning), offline.Settings(phases="rewards")
    result = offline.validate(market, settings, market.time(1500), folds=2, seeds=1, workers=1)
    result.save(tmp_path / "model")
    page = lxml.html.parse(tmp_path / "model" / "report.html")
    assert NEVER_HELD_OUT in page.xpath("string(//*[@id='rules'])")
    assert "Held out" not in page.xpath("//*[@id='rules']//th/text()")

    packed = json.loads(page.xpath("string(//*[@id='figures-0'])"))["causes"]
    told = json.loads(zlib.decompress(base64.b64decode(packed)))
    in_second_fold = result.backtest.deals["time"] >= result.judgement.folds[1].first_tested
    named = {False: set(), True: set()}
    for (_, causes), is_second in zip(told["deals"], in_second_fold, strict=True):
        named[is_second] |= {told["rules"][place] for place in causes}
    for fold, (texts, run) in enumerate(zip(named.values(), result.runs, strict=True), 1):
        own = enumerate(offline.explain(run.model)["rules"], 1)
        assert texts == {f"Rule {number} of fold {fold}'s own model: {rule['text']}" for number, rule in own}
    assert len(named[False]) < len(named[True])


@pytest.mark.skipif(not CHROMIUM, reason="there is no chromium on PATH")
@pytest.mark.parametrize("width", [1280, 360])
def test_the_page_shows_rules_archive_and_a_clicked_deals_cause_as_text(tmp_path, width):
    result, path = trained(), tmp_path / "report.html"
    findings = result.model.manifest.findings
    rules = [rule | {"text": MARKUP, "long": MARKUP} for rule in findings["rules"]]
    model = result.model.amended(findings=findings | {"rules": rules, "noise_archive": findings["archive"]})
    runs = [dataclasses.replace(run, model=model) for run in result.runs]
    write_report(path, model, result.held_out, result.backtest, result.judgement, name="m", runs=runs)
    with chromium() as browser, opened(browser, path, width) as page:
        assert page.evaluate("[...document.querySelectorAll('section')][1].id") == "rules"
        assert page.inner_text("#rules code") == MARKUP
        page.click("#rules summary")
        assert_drawn(page, "equity", "candles", "hour", "weekday", "depth", "round")
        page.locator("#candles-chart").scroll_into_view_if_needed()
        page.mouse.move(*page.evaluate(PIXEL, page.evaluate(AN_EXIT)))
        page.wait_for_selector("#candles-chart .hovertext")
        page.mouse.down()
        page.mouse.up()
        page.wait_for_selector("#deal-causes")
        assert "because rule" in page.inner_text("#deal-causes")
        assert MARKUP in page.inner_text("#deal-causes")
