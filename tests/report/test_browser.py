import dataclasses

import numpy as np
import pytest

from offline.judge.evidence import measure
from offline.judge.runs import ModelRun
from tests.markets import market_of, random_bars
from tests.report.browser import CHROMIUM, chromium, opened
from tests.report.conftest import rising_market
from tests.report.findings import findings

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="there is no chromium on PATH")

MARKUP = "<script>console.log(1)</script><b>x</b>"
DRAWN_CHARTS = """[...document.querySelectorAll(".chart")].map(chart => [chart.id,
    [...chart.querySelectorAll(".cartesianlayer .trace path")].some(path => path.getBBox().width > 0)])"""
PIXEL = """([x, y]) => {
    const chart = element("candles-chart"), box = chart.getBoundingClientRect(), { xaxis, yaxis } = chart._fullLayout;
    return [box.x + xaxis._offset + xaxis.l2p(x), box.y + yaxis._offset + yaxis.l2p(y)];
}"""


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


def assert_drawn(page, *charts):
    assert dict(page.evaluate(DRAWN_CHARTS)) == {f"{name}-chart": True for name in charts}
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


@pytest.mark.parametrize(("width", "learner"), [(1280, "fqf"), (360, "qtable"), (360, "meta")])
def test_every_chart_is_drawn_and_markup_stays_text(browser, report, held_out, width, learner):
    market, tested, judgement = held_out
    history = dataclasses.replace(market.history, symbol=MARKUP, notes=(MARKUP,))
    market, judgement = (
        dataclasses.replace(market, history=history),
        dataclasses.replace(judgement, currency=MARKUP),
    )
    path = report(
        market, tested, judgement, name=MARKUP, symbol=MARKUP, learner=learner, findings=findings(MARKUP)
    )
    with opened(browser, path, width) as page:
        assert_drawn(
            page,
            "equity",
            "candles",
            "hour",
            "weekday",
            "hindsight",
            "coverage",
            *["learner-1"] * (learner == "fqf"),
        )
        page.locator("#equity-chart").hover()
        assert all(
            name in page.text_content("#equity-chart .hoverlayer .legend") for name in ("Policy", "Drawdown")
        )
        assert page.inner_text("h1") == f"{MARKUP} H1 · {MARKUP}"
        assert page.title().startswith(f"{MARKUP}: {MARKUP}")
        for part in ("#verdict ul", "#assumptions", "#learner", "footer"):
            assert MARKUP in page.text_content(part)


def test_a_policy_that_never_trades_still_has_its_baselines_and_bars(
    browser, report, manifest, held_out, trade
):
    market = held_out[0]
    idle = trade(market, np.zeros((len(market), 2)))
    with opened(
        browser, report(market, idle, measure(market, idle, [ModelRun(market, manifest.rules, idle)]))
    ) as page:
        assert_drawn(page, "equity", "candles")
        assert "stayed out" in page.inner_text("#verdict")
        assert f"{held_out[2].buy_and_hold_profit:+,.2f}" in page.inner_text("#equity table")


def test_a_trade_is_drawn_as_won_only_after_its_entrys_commission(browser, report, trade):
    market = rising_market()
    with opened(
        browser, report(market, trade(market, np.array([(1, 0), (0, 0), (1, 0), (1, 0), (0, 0)])))
    ) as page:
        bars = dict(page.evaluate("element('candles-chart').data.map(trace => [trace.name ?? '', trace.x])"))
        assert (bars["Lost"], bars["Won"]) == ([1], [4])


def test_100000_bars_fit_in_10_mb_with_every_candle_and_deal_in_reach(browser, report, trade):
    market = market_of(random_bars(100_000, level=300_000))
    tested = trade(market, deposit=1e6)
    path = report(market, tested)
    assert len(tested.deals) > 30_000
    assert path.stat().st_size < 10e6
    deal = tested.deals[tested.deals["direction"] == "out"].iloc[10_000]
    bar = market.index(deal["time"])
    with opened(browser, path) as page:
        assert_drawn(page, "equity", "candles", "hour", "weekday")
        assert "IN SAMPLE" in page.text_content("#equity-chart")
        assert "IN SAMPLE" not in page.text_content("#candles-chart")

        page.fill("#candles-place", str(bar - 50))
        page.locator("#candles-chart").scroll_into_view_if_needed()
        x, y = page.evaluate(PIXEL, [bar, deal["price"]])
        page.mouse.move(x, y)
        label = page.text_content("#candles-chart .hovertext")
        assert f"{deal['type'].capitalize()} {deal['volume']:g} at {deal['price']:.5f}" in label
        assert f"{deal['time']:%Y-%m-%d %H:%M}, out" in label
        assert f"profit {deal['profit']:,.2f}" in label

        page.mouse.down()
        page.mouse.move(x + 300, y, steps=2)
        page.mouse.up()
        page.locator("#candles-status", has_not_text=f"{market.time(bar - 50):%Y-%m-%d %H:%M} to").wait_for()
        assert ": 150 bars" in page.inner_text("#candles-status")

        page.click("#zoom-all")
        assert f"deals: {len(tested.deals):,}. Zoom in" in page.inner_text("#candles-status")
        assert "IN SAMPLE" in page.text_content("#candles-chart")
        lows, highs = page.evaluate("['low', 'high'].map(name => element('candles-chart').data[0][name])")
        assert (min(lows), max(highs)) == pytest.approx((market.bars["low"].min(), market.bars["high"].max()))
