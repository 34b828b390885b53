// The account's equity, and each symbol's own profit. The page holds every bar of them, and thins those in view.
const CURVE_BUCKETS = 600;

// The places to keep from `first` to `last`: both ends, and each curve's lowest and highest in every bucket.
function extremes(curves, first, last) {
  const size = Math.ceil((last - first + 1) / CURVE_BUCKETS), kept = new Set([first, last]);
  for (const values of curves) for (let start = first; start <= last; start += size) {
    let lowest = start, highest = start;
    for (let place = start + 1; place < start + size && place <= last; place++) {
      if (values[place] < values[lowest]) lowest = place;
      if (values[place] > values[highest]) highest = place;
    }
    kept.add(lowest).add(highest);
  }
  return [...kept].sort((a, b) => a - b);
}

function drawdownPercent(profit, deposit) {
  let peak = deposit;
  return profit.map(gained => 100 * ((deposit + gained) / (peak = Math.max(peak, deposit + gained)) - 1));
}

const profitAxis = (title, more) => titled(title, { hoverformat: ",.2f", separatethousands: true, exponentformat: "none", ...more });

class Equity {
  chart = element("equity-chart");

  // `visit` goes to the bars of a moment.
  async open({ curves, deposit, ...marks }, visit) {
    Object.assign(this, await unpackTable(curves), marks, { visit, read: null });
    this.drawdown = drawdownPercent(this.policy, deposit);
    await this.show(0, Infinity);
    element("equity-in").onclick = () => this.show(this.inView(this.read) ? this.read : this.centre, this.width / 2);
    element("equity-out").onclick = () => this.show(this.centre, this.width * 2);
    element("equity-all").onclick = () => this.show(0, Infinity);
    element("equity-reading").querySelector("button").onclick = () => visit(this.read);
    this.chart.on("plotly_click", ({ points: [point] }) => visit(countBelow(this.time, point.data.x[point.pointIndex])));
    this.chart.on("plotly_relayout", change => {
      if (change["xaxis.range[0]"] === undefined) return;
      const { xaxis } = this.chart._fullLayout, [from, to] = xaxis.range.map(end => countBelow(this.time, xaxis.r2l(end)));
      setTimeout(() => this.show((from + to) / 2, to - from));
    });
    onTouch(this.chart, {
      tap: share => this.tap(this.time[this.first] + share * (this.time[this.last] - this.time[this.first])),
      swipe: () => { const { centre, width } = this; return share => this.show(centre - share * width); },
    });
  }

  get width() { return this.last - this.first; }
  get centre() { return (this.first + this.last) / 2; }
  inView(place) { return place !== null && this.first <= place && place <= this.last; }

  tap(time) {
    const place = this.read = clamp(countBelow(this.time, time), this.first, this.last), reading = element("equity-reading");
    reading.firstElementChild.textContent = `${stamp(this.time[place])}: policy ${money(this.policy[place])}, `
      + `buy and hold ${money(this.holding[place])}, drawdown ${money(-this.drawdown[place])}%.`;
    reading.hidden = false;
    return this.show(this.centre);
  }

  show(centre, width = this.width) {
    const { time, policy, holding, drawdown } = this, end = time.length - 1;
    width = Math.min(end, Math.max(FEWEST_BARS, Math.round(width)));
    const first = clamp(Math.round(centre - width / 2), 0, end - width), last = first + width;
    Object.assign(this, { first, last });
    element("equity-out").disabled = element("equity-all").disabled = width === end;
    const kept = extremes([policy, holding, drawdown], first, last), still = !drawdown.some(Boolean);
    const x = kept.map(place => time[place]), of = values => ({ x, y: kept.map(place => values[place]) }), range = [x[0], x.at(-1)];
    const { shapes, annotations } = inSample(this.seen?.map(place => time[place]), range);
    shapes.push(...this.folds.map(place => upright(time[place], "faint")));
    if (this.read !== null) shapes.push(upright(time[this.read], "ink"));
    for (const [peak, trough] of this.drawdowns) {
      shapes.push({ name: "drawdown", type: "rect", x0: time[peak], x1: time[trough], yref: "paper", y0: 0, y1: 1, fillcolor: tint("loss", 0.08), line: { width: 0 }, layer: "below" });
    }
    const trough = this.drawdowns[0]?.[1] ?? null;
    if (this.inView(trough)) annotations.push({
      text: "Worst drawdown", x: time[trough], y: drawdown[trough], yref: "y2", ax: trough > this.centre ? -62 : 62, ay: 0,
      arrowhead: 2, arrowwidth: 1, arrowcolor: colour("loss"), font: { color: colour("loss"), size: 11 }, bgcolor: tint("paper", 0.8),
    });
    return draw(this.chart, [
      line("Buy and hold", "faint", of(holding)),
      line("Policy", "policy", of(policy), { line: { color: colour("policy"), width: 2 } }),
      ...(still ? [] : [line("Drawdown", "loss", of(drawdown), { yaxis: "y2", fill: "tozeroy", fillcolor: tint("loss", 0.15), line: { color: colour("loss"), width: 1 }, showlegend: false })]),
    ], {
      shapes, annotations, hoversubplots: "axis", dragmode: "zoom",
      xaxis: dates({ anchor: still ? "y" : "y2", fixedrange: false, range }),
      yaxis: profitAxis("Profit", { domain: [still ? 0 : 0.28, 1] }),
      yaxis2: titled("Drawdown", { domain: [0, 0.22], ticksuffix: "%", hoverformat: ".2f", exponentformat: "none", nticks: 4 }),
    });
  }
}

// `profit` has a value for each of the symbol's bars, and one for its end.
function drawOwnProfit(name, { bars }, profit, seen) {
  const time = bar => bars.time[Math.min(bar, bars.time.length - 1)], kept = extremes([profit], 0, profit.length - 1);
  return draw(element("own-chart"), [line(`Profit of ${plain(name)}`, "policy", { x: kept.map(time), y: kept.map(bar => profit[bar]) })], {
    ...inSample(seen?.map(moment => time(countBelow(bars.moment, moment)))), showlegend: true, xaxis: dates(), yaxis: profitAxis("", { nticks: 4 }),
  });
}
