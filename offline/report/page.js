// Draws the page. A symbol's figures are read only when it is chosen, so that fifty open as quickly as one.
const all = selector => [...document.querySelectorAll(selector)];
const figuresIn = id => JSON.parse(element(id).textContent);
const figures = figuresIn("figures"), equity = new Equity(), candles = new Candles(figures.equity.seen);
let chosenSymbol = null, choosing = Promise.resolve();

async function drawSymbol(place) {
  if (place === chosenSymbol) return;
  const own = figuresIn(`figures-${chosenSymbol = place}`), packed = own.candles;
  for (const picker of all(".picker select")) picker.value = place;
  for (const part of all("[data-symbol]")) part.hidden = +part.dataset.symbol !== place;
  const [bars, deals] = await Promise.all([packed.bars, packed.deals].map(unpackTable));
  const causes = own.causes && await inflated(own.causes).json();
  const book = { ...packed, bars, deals, causes, price: value => value.toFixed(packed.digits) };
  await candles.open(book);
  if (own.profit) await drawOwnProfit(figures.symbols[place], book, await unpack(own.profit), figures.equity.seen);
  for (const [index, chart] of all("#learner > .chart").entries()) {
    chart.hidden = !own.learner[index];
    if (own.learner[index]) await drawLearnerChart(index + 1, own.learner[index]);
  }
  for (const [id, found, drawFound] of [["archive", own.archive, drawArchive], ["hindsight", own.exploration, drawHindsight]]) {
    for (const charts of all(`#${id} .columns`)) charts.hidden = !found;
    if (found) await drawFound(found);
  }
  fitTables();
}

// One at a time, so that a slow symbol is not drawn over a later choice.
const chooseSymbol = place => choosing = choosing.then(() => drawSymbol(place));

async function drawAll() {
  fitTables();
  addEventListener("resize", fitTables);
  addEventListener("toggle", fitTables, { capture: true });
  await equity.open(figures.equity, moment => candles.visit(moment));
  await chooseSymbol(figures.busiest);
  for (const picker of all(".picker select")) picker.onchange = () => chooseSymbol(+picker.value);
  for (const link of all("[data-choose]")) link.onclick = () => { chooseSymbol(+link.dataset.choose); };
  for (const [index, [peak, trough, symbol]] of figures.equity.drawdowns.entries()) {
    all(".drawdown button")[index].onclick = () => choosing = chooseSymbol(symbol).then(() => candles.visit(peak, trough));
  }
  if (element("correlation-chart")) await drawCorrelations(figures.symbols, figures.correlations);
  for (const period in figures.habits) await drawHabits(period, figures.habits[period]);
}
