// The charts. Plotly reads tags in its labels, so text from elsewhere goes through `plain`.
const element = id => document.getElementById(id);
const colour = name => getComputedStyle(document.body).getPropertyValue(`--${name}`).trim();
const narrow = () => document.body.clientWidth < 720;
const tint = (name, opacity) => colour(name) + Math.round(255 * opacity).toString(16).padStart(2, "0");
const axis = more => ({ gridcolor: "#edf0f4", zerolinecolor: "#b9c2ce", automargin: true, fixedrange: true, ticklabelstandoff: 4, ...more });
const titled = (text, more) => axis({ title: { text, standoff: 8, font: { size: 12 } }, ...more });
const money = amount => (Math.round(100 * amount) / 100 + 0).toLocaleString("en", { minimumFractionDigits: 2, maximumFractionDigits: 2 });
const upright = (x, tone) => ({ type: "line", x0: x, x1: x, yref: "paper", y0: 0, y1: 1, line: { color: colour(tone), width: 1, dash: "dot" } });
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
  if (!span || span[0] === span[1] || span[1] < view[0] || span[0] > view[1]) return { shapes: [], annotations: [] };
  return {
    shapes: [{ type: "rect", x0: span[0], x1: span[1], yref: "paper", y0: 0, y1: 1, fillcolor: tint("short", 0.16), line: { width: 0 }, layer: "below" }],
    annotations: [{
      text: "<b>IN SAMPLE</b>", x: Math.max(span[0], view[0]), yref: "paper", y: 1, xanchor: "left", yanchor: "top",
      showarrow: false, font: { color: colour("caution") },
    }],
  };
}

const dates = more => axis({ type: "date", hoverformat: "%Y-%m-%d %H:%M", ...more });

function drawHabits(period, { labels: x, long, short, profit }) {
  const entries = (name, tone, y) => ({ name, x, y, type: "bar", marker: { color: colour(tone) }, hovertemplate: "%{y:,} entries" });
  const most = Math.max(...long.map((count, place) => count + short[place]));
  return draw(element(`${period}-chart`), [
    entries("Long", "policy", long), entries("Short", "short", short),
    {
      name: "Result", x, y: profit, type: "bar", yaxis: "y2", showlegend: false,
      marker: { color: profit.map(value => colour(value < 0 ? "loss" : "gain")) }, hovertemplate: "%{y:,.2f}",
    },
  ], {
    barmode: "relative", bargap: 0.25, hoversubplots: "axis",
    xaxis: axis({ type: "category", anchor: "y2", tickangle: 0, dtick: x.length > 7 ? 2 + narrow() : 1 }),
    yaxis: titled("Entries", { domain: [0.46, 1], tickformat: ",d", ...(most < 6 && { dtick: 1 }) }),
    yaxis2: titled("Result", { domain: [0, 0.38], nticks: 5 }),
  });
}

function drawCorrelations(symbols, correlations) {
  const chart = element("correlation-chart"), traded = [...symbols.keys()].filter(place => correlations[place][place] !== null);
  const names = traded.map(place => plain(symbols[place])), roomy = chart.clientWidth / names.length > 55;
  const z = traded.map(row => traded.map(column => row === column ? null : correlations[row][column]));
  chart.style.height = `${80 + names.length * (roomy ? 28 : narrow() ? 24 : 16)}px`;
  const side = more => axis({ type: "category", showgrid: false, tickfont: { size: roomy ? 12 : 10 }, ...more });
  return draw(chart, [{
    type: "heatmap", x: names, y: names, z, zmin: -1, zmax: 1, xgap: 1, ygap: 1, showscale: !roomy, hoverongaps: false,
    colorscale: [[0, "#e0a04a"], [0.5, colour("desk")], [1, "#5b8de0"]], colorbar: { thickness: 8, outlinewidth: 0, xpad: 2 },
    text: z.map(row => row.map(value => value === null ? "" : money(value))), texttemplate: roomy ? "%{text}" : "", textfont: { color: colour("ink"), size: 12 },
    hovertemplate: "%{y} and %{x}: %{z:.2f}<extra></extra>",
  }], { hovermode: "closest", margin: { l: 40, r: 8, t: 4, b: 24 }, xaxis: side(), yaxis: side({ autorange: "reversed", dtick: 1 }) });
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
