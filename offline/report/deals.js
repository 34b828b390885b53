// One symbol's deals, as markers and in words. A `book` holds its bars, its deals and their causes.
const dealName = ({ deals, price }, row) => `${deals.buys[row] ? "Buy" : "Sell"} ${+deals.volume[row].toFixed(8)} at ${price(deals.price[row])}`;
const dealsOfBar = (deals, bar) => between(countBelow(deals.bar, bar), countBelow(deals.bar, bar + 1));

const FIRST_CSV_LINE = 2;

function dealLines(book, row) {
  const { bars, deals, price, directions, comments } = book;
  const entry = deals.entry[row], comment = comments[deals.comment[row]], held = deals.bar[row] - deals.bar[entry];
  const lines = [
    dealName(book, row),
    `${stamp(bars.time[deals.bar[row]])}, ${directions[deals.direction[row]]}${comment && `, ${comment}`}`,
  ];
  if (entry !== row) lines.push(`entered at ${price(deals.price[entry])}, held ${held} bar${held === 1 ? "" : "s"}`);
  for (const name of ["profit", "swap", "commission"]) if (deals[name][row]) lines.push(`${name} ${money(deals[name][row])}`);
  if (entry !== row) lines.push(`net result ${money(deals.result[row])} after all costs`);
  // A reversal's own number is that of the position which it opens.
  const numbers = [...new Set([deals.position[entry], deals.position[row]])].join(" to ");
  return [...lines, `position ${numbers}, line ${deals.row[row] + FIRST_CSV_LINE} of deals.csv`];
}

const dealText = (book, row) => dealLines(book, row).map((text, place) => place ? text : `<b>${text}</b>`).join("<br>");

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

// Tells of these deals, after the entries that they close.
function showDeals(book, chosen) {
  const { deals, causes } = book, panel = element("deal-causes");
  const rows = [...new Set([...chosen.map(row => deals.entry[row]), ...chosen])].sort((a, b) => a - b);
  const node = (tag, textContent, className = "") => Object.assign(document.createElement(tag), { textContent, className });
  const told = rows.flatMap(row => {
    const [name, when, ...details] = dealLines(book, row);
    return [node("h3", `${name}, ${when}`), node("p", details.join(" · "), "note"), ...(causes ? [node("p", causes.deals[row][0])] : [])];
  });
  const rules = causes ? [...new Set(rows.flatMap(row => causes.deals[row][1]))] : [];
  panel.replaceChildren(...told, ...rules.map(place => node("p", causes.rules[place], "note")));
  panel.hidden = false;
}
