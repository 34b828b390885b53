"""What a reader does with the page, in Chromium and in Firefox: with a mouse, and with a finger on a phone."""

import dataclasses
import time
from contextlib import contextmanager
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from offline.judge.evidence import measure
from offline.judge.runs import ModelRun
from offline.judge.verdict import Fold
from offline.report.page import write_report
from tests.markets import EURUSD, market_of, random_bars
from tests.portfolios import SYMBOLS, trained
from tests.report.browser import CHROMIUM, Tab, chromium, opened
from tests.report.conftest import UNLIMITED
from tests.report.firefox import FIREFOX, firefox
from tests.report.test_browser import DRAWN_CHARTS

BARS, BARS_WITH_EDGE, PHONE = 10_000, 3600, 360
TERMS = EURUSD.replace(commission_entry=3.5, assumed=("swap_long", "swap_short", "leverage", "digits"))
PIXEL = """(() => {{
    const chart = element("{0}-chart"), {{ xaxis, yaxis }} = chart._fullLayout;
    chart.scrollIntoView({{ block: "center", behavior: "instant" }});
    const box = chart.getBoundingClientRect();
    return [box.x + xaxis._offset + xaxis.l2p({1}), box.y + yaxis._offset + {2}];
}})()"""
CUT_OFF = """all("main :is(th, td, p, li, button, select, .chart), nav a").filter(part => {
    const { width, right } = part.getBoundingClientRect(), box = part.closest(".scroll");
    return width && (right > document.documentElement.clientWidth || box?.scrollWidth > box?.clientWidth + 1);
}).map(part => part.textContent)"""


def needs(program, name):
    return pytest.param(name, marks=pytest.mark.skipif(not program, reason=f"there is no {name} on PATH"))


@pytest.fixture(scope="module", params=[needs(CHROMIUM, "chromium"), needs(FIREFOX, "firefox")])
def open_tab(request):
    @contextmanager
    def in_chromium(path, width):
        with opened(browser, path, width, has_touch=width == PHONE) as page:
            yield Tab(page)

    with chromium() if request.param == "chromium" else firefox() as browser:
        yield in_chromium if request.param == "chromium" else browser.opened


@pytest.fixture(scope="module")
def walk_forward(tmp_path_factory, model, trade):
    """It is long every afternoon, which pays for the first seven months only."""
    bars = random_bars(
        BARS, edge=lambda moves, time: 30 * (14 <= time.hour < 19) * (len(moves) < BARS_WITH_EDGE)
    )
    market, folder = market_of(bars, TERMS), tmp_path_factory.mktemp("walk_forward")
    longs = 10 * bars["time"].dt.hour.between(14, 18).to_numpy()
    tested = trade(market, np.column_stack([longs, 0 * longs]), **UNLIMITED)
    judgement = measure(market, tested, [ModelRun(market, model.manifest.rules, tested)])
    folds = tuple(
        Fold(market.time(bar), market.time(bar), market.time(bar + 4999), 1.0, 3) for bar in (0, 5000)
    )
    judgement = dataclasses.replace(judgement, folds=folds, shifted_share=0.12, timing_z=3.0)
    tested.write(folder)
    write_report(folder / "report.html", model, market, tested, judgement, name="model")
    equity = tested.equity.set_index("time")["equity"]
    return SimpleNamespace(folder=folder, market=market, tested=tested, equity=equity)


@pytest.fixture(scope="module")
def portfolio(tmp_path_factory):
    """GBPUSD is said to lose even with no spread."""
    result, path = trained(), tmp_path_factory.mktemp("portfolio") / "report.html"
    first, second, third = result.judgement.symbols
    symbols = first, dataclasses.replace(second, break_even_spread_points=-3.2), third
    judgement = dataclasses.replace(result.judgement, symbols=symbols)
    write_report(
        path, result.model, result.held_out, result.backtest, judgement, name="model", runs=result.runs
    )
    return path


def text(tab, selector):
    """What shows of it."""
    return " ".join(tab.evaluate(f"all({selector!r}).map(part => part.innerText).join(' ')").split())


def until(tab, expression):
    deadline = time.monotonic() + 60
    while not tab.evaluate(expression):
        assert time.monotonic() < deadline, expression
        time.sleep(0.05)


def press(tab, selector):
    tab.evaluate(f"(all({selector!r})[0].click(), choosing.then(() => null))")


def pixel(tab, chart, x, y=None):
    return tab.evaluate(PIXEL.format(chart, x, "yaxis._length / 2" if y is None else f"yaxis.l2p({y})"))


def milliseconds(moment):
    return pd.Timestamp(moment).value // 10**6


def line_from(start, right, down):
    return [(start[0] + right * step / 6, start[1] + down * step / 6) for step in range(7)]


class TestOneSymbolWithAMouse:
    @pytest.fixture(scope="class")
    @classmethod
    def tab(cls, open_tab, walk_forward):
        with open_tab(walk_forward.folder / "report.html", 1280) as tab:
            yield tab

    def test_the_worst_drawdown_has_its_dates_its_mark_and_its_deals(self, tab, walk_forward):
        equity = walk_forward.equity
        trough = (equity.cummax() - equity).idxmax()
        peak = equity[:trough][::-1].idxmax()
        amount = walk_forward.tested.statistics["equity_drawdown_maximal"]
        assert f"Worst drawdown: {amount:,.2f} USD" in text(tab, ".drawdown")
        assert f"from {peak:%Y-%m-%d} to {trough:%Y-%m-%d}" in text(tab, ".drawdown")
        press(tab, "#equity-all")
        (mark,) = tab.evaluate("equity.chart.layout.shapes.filter(shape => shape.name === 'drawdown')")
        assert (mark["x0"], mark["x1"]) == (milliseconds(peak), milliseconds(trough))
        assert "Worst drawdown" in tab.evaluate("equity.chart.textContent")
        press(tab, ".drawdown button")
        assert text(tab, "#candles-status").startswith(f"{peak:%Y-%m-%d %H:%M} to {trough:%Y-%m-%d %H:%M}")
        until(tab, "Math.abs(element('candles').getBoundingClientRect().top) < 2")

    def test_the_equity_keeps_its_extremes_and_zooms_to_every_bar(self, tab, walk_forward):
        def shown():
            return tab.evaluate("equity.chart.data[1]")

        press(tab, "#equity-all")
        profit, market = walk_forward.equity - walk_forward.tested.deposit, walk_forward.market
        assert len(shown()["y"]) < BARS / 2
        assert (min(shown()["y"]), max(shown()["y"])) == pytest.approx((profit.min(), profit.max()))
        start, end = (pixel(tab, "equity", milliseconds(market.time(bar))) for bar in (2000, 2500))
        tab.stroke("mouse", line_from(start, end[0] - start[0], 0))
        until(tab, "equity.chart.data[1].x.length < 600")
        in_view = profit[pd.to_datetime(shown()["x"][0], unit="ms") :][: len(shown()["y"])]
        assert shown()["y"] == pytest.approx(in_view.tolist())
        assert abs(market.index(in_view.index[0]) - 2000) < 30

    def test_a_click_on_the_equity_goes_to_its_bars(self, tab, walk_forward):
        press(tab, "#equity-all")
        tab.stroke("mouse", [pixel(tab, "equity", milliseconds(walk_forward.market.time(7000)))])
        until(tab, "Math.abs(candles.centre - 7000) < 50")
        until(tab, "Math.abs(element('candles').getBoundingClientRect().top) < 2")

    def test_the_best_and_the_worst_month_are_marked(self, tab, walk_forward):
        months = walk_forward.equity.diff().shift(-1).resample("MS").sum()
        for mark, month in (("best", months.idxmax()), ("worst", months.idxmin())):
            assert text(tab, f"#months b.{mark}") == f"{month:%B %Y}"
            assert text(tab, f"#months td.{mark}") == f"{months[month] / 100:+.2f}"
            assert tab.evaluate(f"getComputedStyle(all('td.{mark}')[0]).boxShadow") != "none"

    def test_the_rates_stand_beside_the_costs_and_the_raw_fields_are_folded(self, tab):
        assert "Commission 3.5 USD a lot to open, 0 to close given" in text(tab, "#headroom")
        assert "Swap long -7, short +2 points a night, three nights on Wednesday assumed" in text(
            tab, "#headroom"
        )
        assert "swap_long" not in text(tab, "#assumptions")
        press(tab, "#assumptions summary")
        assert "swap_long = -7.0" in text(tab, "#assumptions")

    def test_the_buttons_step_through_every_deal_with_its_result_and_its_number(self, tab, walk_forward):
        deals = pd.read_csv(walk_forward.folder / "deals.csv")
        nets = deals.groupby("position")[["profit", "swap", "commission"]].sum().sum(axis=1)
        tab.evaluate("(candles.chosen = null, candles.show(0, 20).then(() => null))")
        for button, row in [*(("next", row) for row in range(4)), ("previous", 2), ("previous", 1)]:
            press(tab, f"#{button}-deal")
            position, said = deals["position"][row], text(tab, "#deal-causes")
            assert said.endswith(f"position {position}, line {row + 2} of deals.csv")
            assert (f"net result {nets[position]:,.2f} after all costs" in said) == (
                deals["direction"][row] == "out"
            )

    def test_the_hours_count_entries(self, tab, walk_forward):
        entries = (walk_forward.tested.deals["direction"] == "in").sum()
        assert tab.evaluate("element('hour-chart').data[0].y") == [
            entries * (hour == 14) for hour in range(24)
        ]

    def test_a_faded_profit_and_shifts_that_did_as_well_are_put_in_words(self, tab):
        assert "The profit has faded: in the latest year, from 2021-08-10" in text(tab, ".warning")
        assert "12.0% of the shifts did at least as well as the policy. That does not contradict" in text(
            tab, "#luck"
        )


class TestAPortfolioOnAPhone:
    @pytest.fixture(scope="class")
    @classmethod
    def tab(cls, open_tab, portfolio):
        with open_tab(portfolio, PHONE) as tab:
            yield tab

    @staticmethod
    def choose(tab, place):
        tab.evaluate(
            f"(all('select')[0].value = {place}, all('select')[0].dispatchEvent(new Event('change')), choosing)"
        )

    def test_every_chart_is_drawn_and_no_table_is_cut_off(self, tab):
        charts = dict(tab.evaluate(DRAWN_CHARTS))
        del charts["correlation-chart"]
        assert charts == {f"{name}-chart": True for name in ("equity", "own", "candles", "hour", "weekday")}
        correlations = tab.evaluate("element('correlation-chart').data[0].z")
        assert correlations[0][1:] == list(trained().judgement.symbols[0].correlations[1:])
        tab.evaluate("all('details').forEach(each => each.open = true)")
        until(tab, f"!{CUT_OFF}.length")
        assert tab.evaluate("getComputedStyle(all('#symbols td')[1], '::before').display") == "block"
        assert tab.evaluate("all('#symbols td')[1].dataset.label") == "Of the profit"

    def test_a_tap_on_the_equity_gives_its_value_and_stays_there(self, tab):
        point = pixel(tab, "equity", milliseconds(trained().held_out.time(400)))
        before = tab.evaluate("[scrollY, candles.centre]")
        tab.stroke("touch", [point])
        until(tab, "!element('equity-reading').hidden")
        moment, reading = text(tab, "#equity-reading span").split(": ")
        profit = trained().backtest.equity.set_index("time")["equity"][moment] - trained().backtest.deposit
        assert ("Tap to read" in text(tab, "#equity")) == tab.evaluate(
            "matchMedia('(pointer: coarse)').matches"
        )
        assert reading.startswith(f"policy {profit:,.2f}, ")
        assert abs(trained().held_out.index(moment) - 400) < 10
        time.sleep(0.3)
        assert tab.evaluate("[scrollY, candles.centre]") == before
        press(tab, "#equity-reading button")
        assert abs(tab.evaluate("candles.centre") - 400) < 10
        until(tab, "Math.abs(element('candles').getBoundingClientRect().top) < 2")

    def test_each_symbol_has_its_own_deals_under_a_finger(self, tab):
        for place, market in enumerate(trained().held_out.markets):
            press(tab, f"[data-choose='{place}']")
            assert (
                tab.evaluate("all('select').map(picker => picker.selectedOptions[0].text)")
                == [SYMBOLS[place]] * 3
            )
            deal = trained().backtest.parts[place].deals.iloc[20]
            bar = market.index(deal["time"])
            tab.evaluate(f"candles.show({bar}, 20).then(() => null)")
            until(tab, "Math.abs(element('candles').getBoundingClientRect().top) < 2")
            tab.stroke("touch", [pixel(tab, "candles", bar)])
            until(tab, "!element('deal-causes').hidden")
            assert f"{deal['volume']:g} at {deal['price']:.5f}, {deal['time']:%Y-%m-%d %H:%M}" in text(
                tab, "#deal-causes"
            )
            assert "The policy asked to be" in text(tab, "#deal-causes")

    def test_a_negative_break_even_spread_is_put_in_words(self, tab):
        self.choose(tab, 1)
        assert "No spread breaks even. Without one, an average trade would still lose 3.2 points" in text(
            tab, "#headroom"
        )
        assert "-3.2" not in text(tab, "main")
        self.choose(tab, 0)
        assert "No spread breaks even" not in text(tab, "#headroom")

    def test_a_swipe_on_the_candles_moves_them_sideways_and_the_page_up(self, tab):
        tab.evaluate("candles.show(400, 50).then(() => null)")
        start = pixel(tab, "candles", 390)
        tab.stroke("touch", line_from(start, 100, 0))
        until(tab, "candles.centre < 390")
        centre, top = tab.evaluate("[candles.centre, scrollY]")

        tab.evaluate("""window.touches = [], ["touchstart", "touchmove"].forEach(type =>
            addEventListener(type, event => touches.push(event), { capture: true, passive: true }))""")
        tab.stroke("touch", line_from(start, 0, -150))
        assert set(tab.evaluate("touches.map(event => event.defaultPrevented)")) == {False}
        assert "pan-y" in tab.evaluate("getComputedStyle(candles.chart).touchAction")
        if tab.scrolls_by_touch:
            until(tab, f"scrollY > {top + 50}")
        assert tab.evaluate("candles.centre") == centre
