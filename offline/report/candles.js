// Candles and deals. The page holds every one of them, and draws only those around the view.
const FIRST_VIEW_BARS = 150, FEWEST_BARS = 20, PIXELS_A_CANDLE = 4, MOST_DEALS_IN_VIEW = 600, FINGER_PIXELS = 16;

// One candle for every `size` bars. The x axis counts bars, so that weekends leave no gaps.
function candleTrace({ bars, price }, first, stop, size) {
  const trace = { x: [], open: [], high: [], low: [], close: [], text: [] };
  for (const start of between(first - (first % size), stop, size)) {
    const end = Math.min(start + size, bars.time.length);
    const candle = {
      open: bars.open[start],
      high: bars.high.subarray(start, end).reduce((a, b) => Math.max(a, b)),
      low: bars.low.subarray(start, end).reduce((a, b) => Math.min(a, b)),
      close: bars.close[end - 1],
    };
    for (const name in candle) trace[name].push(candle[name]);
    trace.x.push((start + end - 1) / 2);
    trace.text.push([`<b>${stamp(bars.time[start])}</b>`, ...Object.entries(candle).map(([name, value]) => `${name} ${price(value)}`)].join("<br>"));
  }
  const look = fillcolor => ({ fillcolor, line: { color: colour("faint"), width: 1 } });
  return { ...trace, type: "candlestick", hoverinfo: "text", showlegend: false, increasing: look(colour("paper")), decreasing: look(colour("faint")) };
}

class Candles {
  chart = element("candles-chart");

  // `seen` is the moments that the model was trained on.
  constructor(seen) {
    this.seen = seen;
    const slider = element("candles-place");
    slider.oninput = () => this.show(+slider.value + this.width / 2);
    element("zoom-in").onclick = () => this.show(this.centre, this.width / 2);
    element("zoom-out").onclick = () => this.show(this.centre, this.width * 2);
    element("zoom-all").onclick = () => this.show(0, Infinity);
    element("previous-deal").onclick = () => this.step(-1);
    element("next-deal").onclick = () => this.step(1);
  }

  get width() { return this.stop - this.first; }
  get centre() { return (this.first + this.stop) / 2; }
  get closeWidth() { return Math.min(FIRST_VIEW_BARS, this.chart.clientWidth / PIXELS_A_CANDLE / 1.5); }
  barAt(moment) { return countBelow(this.book.bars.moment, moment); }

  // The first symbol opens on its last deal, and any other on the dates in view.
  async open(book) {
    const before = this.book, moment = before?.bars.moment[Math.floor(this.centre)];
    Object.assign(this, { book, chosen: null });
    element("deal-causes").hidden = true;
    if (before) return this.show(this.barAt(moment), Math.max(this.width, this.closeWidth));
    await this.show(book.deals.bar.at(-1) ?? Infinity, this.closeWidth);
    this.listen();
  }

  listen() {
    this.chart.on("plotly_relayout", change => {
      const [from, to] = [0, 1].map(end => change[`xaxis.range[${end}]`]);
      if (from !== undefined && to !== undefined) setTimeout(() => this.show((from + to + 1) / 2, to - from - 1));
    });
    // By the bar, not the marker: a candle under the pointer may take the click.
    this.chart.on("plotly_click", ({ points: [point] }) => Number.isInteger(point.x) && setTimeout(() => this.chooseBar(point.x)));
    onTouch(this.chart, {
      tap: share => this.tap(this.first - 1 + share * (this.width + 1)),
      swipe: () => { const { centre, width } = this; return share => this.show(centre - share * width); },
    });
  }

  chooseBar(bar) {
    const rows = dealsOfBar(this.book.deals, bar);
    if (!rows.length) return;
    this.chosen = rows[0];
    showDeals(this.book, rows);
    element("deal-causes").scrollIntoView({ block: "nearest" });
    return this.show(this.centre);
  }

  // The nearest deal, if a finger covers it; otherwise the bar's prices.
  tap(place) {
    const { bars, deals, price } = this.book, after = countBelow(deals.bar, place);
    const distance = row => Math.abs((deals.bar[row] ?? Infinity) - place);
    const row = distance(after - 1) < distance(after) ? after - 1 : after;
    if (distance(row) * this.chart.clientWidth / this.width <= FINGER_PIXELS) return this.chooseBar(deals.bar[row]);
    const bar = clamp(Math.round(place), 0, bars.time.length - 1);
    const prices = ["open", "high", "low", "close"].map(name => `${name} ${price(bars[name][bar])}`);
    element("candles-status").textContent = `${stamp(bars.time[bar])}: ${prices.join(", ")}.`;
  }

  // The deal before or after the chosen one. If none in view is chosen, the last or the first from the view on.
  neighbour(direction) {
    const { bar } = this.book.deals;
    if (this.chosen !== null && this.inView(bar[this.chosen])) return this.chosen + direction;
    return direction > 0 ? countBelow(bar, this.first) : countBelow(bar, this.stop) - 1;
  }

  inView(bar) { return this.first <= bar && bar < this.stop; }

  step(direction) {
    this.chosen = this.neighbour(direction);
    showDeals(this.book, [this.chosen]);
    const bar = this.book.deals.bar[this.chosen], stays = this.inView(bar) && !this.crowded;
    return this.show(stays ? this.centre : bar, this.crowded ? this.closeWidth : this.width);
  }

  // Goes to the bars from one moment to another, or to those around one.
  visit(from, to) {
    const first = this.barAt(from), stop = to === undefined ? first : this.barAt(to + 1);
    element("candles").scrollIntoView({ behavior: "smooth" });
    return this.show((first + stop) / 2, to === undefined ? Math.min(this.width, FIRST_VIEW_BARS) : stop - first);
  }

  show(centre, width = this.width) {
    const { book, chart } = this, { bars, deals } = book, count = bars.time.length;
    width = Math.min(count, Math.max(FEWEST_BARS, Math.round(width)));
    const first = clamp(Math.round(centre - width / 2), 0, count - width), stop = first + width;
    const size = Math.ceil(width * PIXELS_A_CANDLE / Math.max(chart.clientWidth, 200));
    const around = [Math.max(0, first - width), Math.min(count, stop + width)];
    const [firstDeal, stopDeal] = [first, stop].map(bar => countBelow(deals.bar, bar));
    const crowded = stopDeal - firstDeal > MOST_DEALS_IN_VIEW, rows = crowded ? [] : between(firstDeal, stopDeal);
    Object.assign(this, { first, stop, crowded });
    const inView = candleTrace(book, first, stop, size), prices = [...inView.low, ...inView.high, ...rows.map(row => deals.price[row])];
    const low = Math.min(...prices), high = Math.max(...prices), air = 0.06 * (high - low) || 10 ** -book.digits;
    const ticks = between(first + Math.floor(width / 12), stop, Math.ceil(width / (narrow() ? 3 : 6)));
    Object.assign(element("candles-place"), { max: count - width, value: first, disabled: width === count });
    element("previous-deal").disabled = this.neighbour(-1) < 0;
    element("next-deal").disabled = this.neighbour(1) >= deals.bar.length;
    element("candles-status").textContent = `${stamp(bars.time[first])} to ${stamp(bars.time[stop - 1])}: ${width.toLocaleString("en")} bars`
      + `${size > 1 ? `, ${size} to a candle` : ""}; deals: ${(stopDeal - firstDeal).toLocaleString("en")}${crowded ? ". Zoom in to see them" : ""}.`;
    const seen = this.seen?.map(moment => this.barAt(moment) - 0.5), marks = inSample(seen, [first - 1, stop]);
    if (this.chosen !== null) marks.shapes.push(upright(deals.bar[this.chosen], "ink"));
    return draw(chart, [candleTrace(book, ...around, size), ...dealTraces(book, rows)], {
      dragmode: "pan", hovermode: "closest", showlegend: deals.bar.length > 0,
      xaxis: axis({
        fixedrange: false, range: [first - 1, stop], rangeslider: { visible: false }, tickangle: 0,
        tickvals: ticks, ticktext: ticks.map(bar => stamp(bars.time[bar]).replace(" ", "<br>")),
      }),
      yaxis: axis({ range: [low - air, high + air], tickformat: `.${book.digits}f` }),
      ...marks,
    });
  }
}
