// Candles and deals. The page holds every one of them, and draws only those around the view.
const FIRST_VIEW_BARS = 150, FEWEST_BARS = 20, PIXELS_A_CANDLE = 4, MOST_DEALS_IN_VIEW = 600;
const ARRAYS = { int8: Int8Array, int16: Int16Array, int32: Int32Array, float64: Float64Array };

function inflated(deflated) {
  const text = atob(deflated), bytes = new Uint8Array(text.length);
  for (let index = 0; index < text.length; index++) bytes[index] = text.charCodeAt(index);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate")));
}

async function unpack({ first, unit, type, steps }) {
  const values = new Float64Array(new ARRAYS[type](await inflated(steps).arrayBuffer()));
  for (let index = 0, whole = first; index < values.length; index++) values[index] = (whole += values[index]) * unit;
  return values;
}

async function unpackTable(table) {
  const columns = Object.entries(table).map(async ([name, column]) => [name, await unpack(column)]);
  return Object.fromEntries(await Promise.all(columns));
}

function countBelow(sorted, value) {
  let low = 0, high = sorted.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (sorted[middle] < value) low = middle + 1; else high = middle;
  }
  return low;
}

const between = (first, stop, step = 1) => Array.from({ length: Math.ceil((stop - first) / step) }, (_, index) => first + index * step);
const stamp = time => new Date(time).toISOString().slice(0, 16).replace("T", " ");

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

const dealName = ({ deals, price }, row) => `${deals.buys[row] ? "Buy" : "Sell"} ${+deals.volume[row].toFixed(8)} at ${price(deals.price[row])}`;
const dealsOfBar = (deals, bar) => between(countBelow(deals.bar, bar), countBelow(deals.bar, bar + 1));

function dealText(book, row) {
  const { bars, deals, price, directions, comments } = book;
  const entry = deals.entry[row], comment = comments[deals.comment[row]];
  const lines = [
    `<b>${dealName(book, row)}</b>`,
    `${stamp(bars.time[deals.bar[row]])}, ${directions[deals.direction[row]]}${comment && `, ${comment}`}`,
  ];
  if (entry !== row) lines.push(`entered at ${price(deals.price[entry])}, held ${deals.bar[row] - deals.bar[entry]} bars`);
  for (const name of ["profit", "swap", "commission"]) if (deals[name][row]) lines.push(`${name} ${deals[name][row].toFixed(2)}`);
  if (entry !== row) lines.push(`<b>${deals.result[row].toFixed(2)} after all costs</b>`);
  return lines.join("<br>");
}

function dealTraces(book, rows) {
  const { deals, directions } = book;
  // Deals of one bar lie on top of each other, so each marker tells of them all.
  const text = row => dealsOfBar(deals, deals.bar[row]).map(other => dealText(book, other)).join("<br>");
  const markers = (name, symbol, tone, chosen) => ({
    name, mode: "markers", cliponaxis: false, hoverinfo: "text", text: chosen.map(text),
    x: chosen.map(row => deals.bar[row]), y: chosen.map(row => deals.price[row]),
    marker: { symbol, color: colour(tone), size: symbol === "circle-open" ? 15 : 10, line: { width: symbol === "circle-open" ? 2 : 0 } },
  });
  const links = (tone, chosen) => ({
    mode: "lines", hoverinfo: "skip", showlegend: false, line: { color: colour(tone), width: 1, dash: "dot" },
    x: chosen.flatMap(row => [deals.bar[deals.entry[row]], deals.bar[row], null]),
    y: chosen.flatMap(row => [deals.price[deals.entry[row]], deals.price[row], null]),
  });
  const entries = rows.filter(row => directions[deals.direction[row]] !== "out"), exits = rows.filter(row => deals.entry[row] !== row);
  const won = exits.filter(row => deals.result[row] >= 0), lost = exits.filter(row => deals.result[row] < 0);
  return [
    links("gain", won), links("loss", lost),
    markers("Buy", "triangle-up", "policy", entries.filter(row => deals.buys[row])),
    markers("Sell", "triangle-down", "short", entries.filter(row => !deals.buys[row])),
    // Rings, so that an entry at the same price shows through.
    markers("Won", "circle-open", "gain", won), markers("Lost", "circle-open", "loss", lost),
  ];
}

// Tells why the deals of a bar were made, after the entries that they close.
function showCauses(book, causes, bar) {
  const { bars, deals, directions } = book, panel = element("deal-causes"), own = dealsOfBar(deals, bar);
  const rows = [...new Set([...own.map(row => deals.entry[row]), ...own])].sort((a, b) => a - b);
  const node = (tag, textContent, className = "") => Object.assign(document.createElement(tag), { textContent, className });
  const told = rows.flatMap(row => [
    node("h3", `${stamp(bars.time[deals.bar[row]])}: ${dealName(book, row)}, ${directions[deals.direction[row]]}`),
    node("p", causes.deals[row][0]),
  ]);
  const rules = [...new Set(rows.flatMap(row => causes.deals[row][1]))];
  panel.replaceChildren(...told, ...rules.map(place => node("p", causes.rules[place], "note")));
  panel.hidden = false;
  panel.scrollIntoView({ block: "nearest" });
}

async function drawCandles(packed, seen, packedCauses) {
  const [bars, deals] = await Promise.all([packed.bars, packed.deals].map(unpackTable));
  const book = { ...packed, bars, deals, price: value => value.toFixed(packed.digits) };
  const [chart, slider, status] = ["chart", "place", "status"].map(name => element(`candles-${name}`));
  const count = bars.time.length, clamp = (value, low, high) => Math.max(low, Math.min(high, value));
  let first, stop;

  function show(centre, width = stop - first) {
    width = Math.min(count, Math.max(FEWEST_BARS, Math.round(width)));
    first = clamp(Math.round(centre - width / 2), 0, count - width);
    stop = first + width;
    const size = Math.ceil(width * PIXELS_A_CANDLE / Math.max(chart.clientWidth, 200));
    const around = [Math.max(0, first - width), Math.min(count, stop + width)];
    const [firstDeal, stopDeal] = [first, stop].map(bar => countBelow(deals.bar, bar));
    const crowded = stopDeal - firstDeal > MOST_DEALS_IN_VIEW, rows = crowded ? [] : between(firstDeal, stopDeal);
    const inView = candleTrace(book, first, stop, size), prices = [...inView.low, ...inView.high, ...rows.map(row => deals.price[row])];
    const low = Math.min(...prices), high = Math.max(...prices), air = 0.06 * (high - low) || 10 ** -packed.digits;
    const ticks = between(first + Math.floor(width / 12), stop, Math.ceil(width / (narrow() ? 3 : 6)));
    Object.assign(slider, { max: count - width, value: first, disabled: width === count });
    element("previous-deal").disabled = !firstDeal;
    element("next-deal").disabled = stopDeal === deals.bar.length;
    status.textContent = `${stamp(bars.time[first])} to ${stamp(bars.time[stop - 1])}: ${width.toLocaleString("en")} bars`
      + `${size > 1 ? `, ${size} to a candle` : ""}; deals: ${(stopDeal - firstDeal).toLocaleString("en")}${crowded ? ". Zoom in to see them" : ""}.`;
    return draw(chart, [candleTrace(book, ...around, size), ...dealTraces(book, rows)], {
      dragmode: "pan", hovermode: "closest", showlegend: deals.bar.length > 0,
      xaxis: axis({
        fixedrange: false, range: [first - 1, stop], rangeslider: { visible: false }, tickangle: 0,
        tickvals: ticks, ticktext: ticks.map(bar => stamp(bars.time[bar]).replace(" ", "<br>")),
      }),
      yaxis: axis({ range: [low - air, high + air], tickformat: `.${packed.digits}f` }),
      ...inSample(seen && seen.bars.map(bar => bar - 0.5), [first - 1, stop]),
    });
  }

  await show(deals.bar.at(-1) ?? count, Math.min(FIRST_VIEW_BARS, chart.clientWidth / PIXELS_A_CANDLE / 1.5));
  const centre = () => (first + stop) / 2, later = (...view) => setTimeout(() => show(...view));
  chart.on("plotly_relayout", change => {
    const [from, to] = [0, 1].map(end => change[`xaxis.range[${end}]`]);
    if (from !== undefined && to !== undefined) later((from + to + 1) / 2, to - from - 1);
  });
  const causes = packedCauses && await inflated(packedCauses).json();
  // By the bar, not the marker: a candle under the pointer may take the click.
  if (causes) chart.on("plotly_click", ({ points: [point] }) => dealsOfBar(deals, point.x).length && Number.isInteger(point.x) && showCauses(book, causes, point.x));
  slider.oninput = () => show(+slider.value + (stop - first) / 2);
  element("zoom-in").onclick = () => show(centre(), (stop - first) / 2);
  element("zoom-out").onclick = () => show(centre(), (stop - first) * 2);
  element("zoom-all").onclick = () => show(0, count);
  element("previous-deal").onclick = () => show(deals.bar[countBelow(deals.bar, first) - 1]);
  element("next-deal").onclick = () => show(deals.bar[countBelow(deals.bar, stop)]);
  element("equity-chart").on("plotly_click", ({ points: [point] }) => {
    show(countBelow(bars.time, point.data.x[point.pointIndex]), Math.min(stop - first, FIRST_VIEW_BARS));
    element("candles").scrollIntoView({ behavior: "smooth" });
  });
}
