// What a narrow screen and a finger need.
const TAP_PIXELS = 8;

// Takes touches away from Plotly, which would keep them from scrolling the page. Places are shares of the plot's width.
// `swipe` is called when a sideways move starts, and gives the function that follows it.
function onTouch(chart, { tap, swipe }) {
  let start = null, follow = null;
  const plot = () => chart.querySelector(".nsewdrag").getBoundingClientRect();
  const on = (type, handle) => chart.addEventListener(type, event => event.pointerType === "touch" && handle(event));
  for (const type of ["touchstart", "touchmove"]) chart.addEventListener(type, event => event.stopPropagation(), { capture: true, passive: true });
  // Otherwise the browser follows a tap with a mouse's click.
  chart.addEventListener("touchend", event => { event.stopPropagation(); if (event.cancelable) event.preventDefault(); }, { capture: true });
  on("pointerdown", event => {
    [start, follow] = [event.isPrimary ? event : null, null];
    // Redrawing removes the element that was touched, and with it the rest of the touch.
    if (start) chart.setPointerCapture(event.pointerId);
  });
  on("pointercancel", () => start = null);
  on("pointermove", event => {
    if (!start) return;
    const sideways = event.clientX - start.clientX, upright = event.clientY - start.clientY;
    if (Math.abs(sideways) > Math.max(TAP_PIXELS, Math.abs(upright))) follow ??= swipe();
    follow?.(sideways / plot().width);
  });
  on("pointerup", event => {
    const moved = start ? Math.hypot(event.clientX - start.clientX, event.clientY - start.clientY) : Infinity;
    if (!follow && moved <= TAP_PIXELS) tap(clamp((event.clientX - plot().x) / plot().width, 0, 1));
    start = null;
  });
}

// A table that would be cut off gets its headings into its cells, and is laid out as blocks.
function fitTables() {
  const tables = [...document.querySelectorAll(".scroll > table")].filter(table => table.tHead);
  for (const table of tables) table.classList.remove("stacked");
  for (const table of tables.filter(({ parentElement: box }) => box.scrollWidth > box.clientWidth + 1)) {
    const labels = [...table.tHead.rows[0].cells].map(cell => cell.textContent);
    for (const row of table.rows) for (const cell of row.cells) cell.dataset.label = labels[cell.cellIndex] ?? "";
    table.classList.add("stacked");
  }
}
