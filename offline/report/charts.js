// The charts. Plotly reads tags in its labels, so text from elsewhere goes through `plain`.
const element = id => document.getElementById(id);
const colour = name => getComputedStyle(document.body).getPropertyValue(`--${name}`).trim();
const narrow = () => document.body.clientWidth < 720;
const tint = (name, opacity) => colour(name) + Math.round(255 * opacity).toString(16).padStart(2, "0");
const axis = more => ({ gridcolor: "#edf0f4", zerolinecolor: "#b9c2ce", automargin: true, fixedrange: true, ticklabelstandoff: 4, ...more });
const titled = (text, more) => axis({ title: { text, standoff: 8, font: { size: 12 } }, ...more });
const line = (name, tone, points, more) => ({ name, ...points, mode: "lines", line: { color: colour(tone), width: 1.5 }, ...more });

function draw(chart, traces, layout) {
  const family = getComputedStyle(document.body).fontFamily;
  return Plotly.react(chart, traces, {
    font: { family, size: 12, color: colour("soft") }, paper_bgcolor: "rgba(0,0,0,0)", plot_bgcolor: "rgba(0,0,0,0)",
    margin: { l: 40, r: 8, t: 28, b: 24 }, dragmode: false, hovermode: "x unified",
    legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom" },
    hoverlabel: { align: "left", bgcolor: colour("paper"), bordercolor: colour("faint"), font: { family, color: colour("ink") } },
    ...layout,
  }, { displayModeBar: false, responsive: true, doubleClick: false, showTips: false, showAxisDragHandles: false });
}

// Shades the part of `span` that is in `view`, and says what it is.
function inSample(span, view = span) {
  if (!span || span[1] < view[0] || span[0] > view[1]) return {};
  return {
    shapes: [{ type: "rect", x0: span[0], x1: span[1], yref: "paper", y0: 0, y1: 1, fillcolor: tint("short", 0.16), line: { width: 0 }, layer: "below" }],
    annotations: [{
      text: "<b>IN SAMPLE</b>", x: Math.max(span[0], view[0]), yref: "paper", y: 1, xanchor: "left", yanchor: "top",
      showarrow: false, font: { color: colour("caution") },
    }],
  };
}

const dates = more => axis({ type: "date", hoverformat: "%Y-%m-%d %H:%M", ...more });

function drawEquity({ times: x, policy, holding, drawdown, seen, folds }) {
  const marks = inSample(seen?.times), still = !drawdown.some(Boolean);
  const starts = folds.map(time => ({ type: "line", x0: time, x1: time, yref: "paper", y0: 0, y1: 1, line: { color: colour("faint"), width: 1, dash: "dot" } }));
  return draw(element("equity-chart"), [
    line("Buy and hold", "faint", { x, y: holding }),
    line("Policy", "policy", { x, y: policy }, { line: { color: colour("policy"), width: 2 } }),
    ...(still ? [] : [line("Drawdown", "loss", { x, y: drawdown }, { yaxis: "y2", fill: "tozeroy", fillcolor: tint("loss", 0.15), line: { color: colour("loss"), width: 1 }, showlegend: false })]),
  ], {
    ...marks, hoversubplots: "axis", shapes: [...(marks.shapes ?? []), ...starts],
    xaxis: dates({ anchor: still ? "y" : "y2" }),
    yaxis: titled("Profit", { domain: [still ? 0 : 0.28, 1], hoverformat: ",.2f", separatethousands: true, exponentformat: "none" }),
    yaxis2: titled("Drawdown", { domain: [0, 0.22], ticksuffix: "%", hoverformat: ".2f", exponentformat: "none", nticks: 4 }),
  });
}

function drawHabits(period, { labels: x, long, short, profit, trades }) {
  const held = (name, tone, shares, sign) => ({
    name, x, y: shares.map(share => sign * share), customdata: shares, type: "bar", marker: { color: colour(tone) }, hovertemplate: "%{customdata:.1f}% of bars",
  });
  const most = Math.max(...long, ...short), step = [25, 10, 5, 1].find(size => 2 * size <= most) ?? 0.5;
  const ticks = between(-4, 5).map(count => count * step);
  return draw(element(`${period}-chart`), [
    held("Long", "policy", long, 1), held("Short", "short", short, -1),
    {
      name: "Result", x, y: profit, customdata: trades, type: "bar", yaxis: "y2", showlegend: false,
      marker: { color: profit.map(value => colour(value < 0 ? "loss" : "gain")) }, hovertemplate: "%{y:,.2f} from %{customdata:,} trades",
    },
  ], {
    barmode: "relative", bargap: 0.25,
    xaxis: axis({ type: "category", anchor: "y2", tickangle: 0, dtick: x.length > 7 ? 2 : 1 }),
    yaxis: titled("Bars held", { domain: [0.46, 1], tickvals: ticks, ticktext: ticks.map(tick => `${Math.abs(tick)}%`) }),
    yaxis2: titled("Result", { domain: [0, 0.38], nticks: 5 }),
  });
}

function drawHindsight({ times: x, profit, coverage, optimum }) {
  const area = (name, y) => line(name, "hindsight", { x, y }, { fill: "tozeroy", fillcolor: tint("hindsight", 0.12) });
  const ceiling = line("Optimum over all the bars", "soft", { x: [x[0], x.at(-1)], y: [optimum, optimum] }, { line: { color: colour("soft"), width: 1, dash: "dash" }, hoverinfo: "skip" });
  return Promise.all([
    draw(element("hindsight-chart"), [area("Best path, in hindsight", profit), ceiling], { xaxis: dates(), yaxis: axis({ hoverformat: ",.2f" }) }),
    draw(element("coverage-chart"), [area("Cells reached", coverage)], { xaxis: dates(), yaxis: axis({ range: [0, 1.02], tickformat: ".0%" }) }),
  ]);
}

function drawArchive({ searched, noise, needed_evidence }) {
  const searches = [["These bars", "hindsight", searched, -0.12], ["Noise", "faint", noise, 0.12]].filter(([, , archive]) => archive);
  const cells = searches.map(([name, tone, { evidence_by_depth: depths }, offset]) => ({
    name, mode: "markers", marker: { color: tint(tone, 0.55), size: 6 }, hovertemplate: "evidence %{y}<extra></extra>",
    // Fanned out a little, so that cells of like evidence do not hide each other.
    x: depths.flatMap((own, index) => own.map((_, place) => index + 1 + (noise ? offset : 0) + 0.02 * ((place * 4) % 9 - 4))), y: depths.flat(),
  }));
  const rounds = searches.map(([name, tone, { best_by_round: y }]) => line(name, tone, { x: y.map((_, index) => index + 1), y }, { mode: "lines+markers", marker: { size: 4 } }));
  const chart = (id, traces, title, more) => {
    const last = Math.max(...traces.flatMap(trace => trace.x));
    const bar = line("Needed", "loss", { x: [0.5, last + 0.5], y: [needed_evidence, needed_evidence] }, { line: { color: colour("loss"), width: 1, dash: "dash" }, hoverinfo: "skip" });
    return draw(element(id), [...traces, bar], { hovermode: "closest", xaxis: titled(title, { zeroline: false, ...more }), yaxis: titled("Evidence", { zeroline: false }) });
  };
  return Promise.all([chart("depth-chart", cells, "Conditions", { dtick: 1 }), chart("round-chart", rounds, "Round")]);
}

const plain = text => typeof text === "string" ? text.replaceAll("&", "&amp;").replaceAll("<", "&lt;") : text;

function drawLearnerChart(number, { x_title, y_title, series, kind }) {
  const tones = ["policy", "hindsight", "short", "gain", "loss", "soft"];
  const traces = series.map(({ label, x, y }, index) => {
    const name = plain(label), tone = tones[index % tones.length], points = { x: x.map(plain), y };
    return kind === "bars" ? { name, ...points, type: "bar", marker: { color: colour(tone) } } : line(name, tone, points);
  });
  return draw(element(`learner-${number}-chart`), traces, { showlegend: true, xaxis: titled(plain(x_title)), yaxis: titled(plain(y_title), { hoverformat: ".4g" }) });
}

async function drawAll() {
  const { equity, candles, habits, learner, exploration, archive, causes } = JSON.parse(element("figures").textContent);
  await drawEquity(equity);
  await drawCandles(candles, equity.seen, causes);
  for (const period in habits) await drawHabits(period, habits[period]);
  for (const [index, chart] of learner.entries()) await drawLearnerChart(index + 1, chart);
  if (archive) await drawArchive(archive);
  if (exploration) await drawHindsight(exploration);
}
