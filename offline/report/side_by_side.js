// The held-out profit of several runs, in one chart.
function drawRuns() {
  const tones = ["policy", "short", "gain", "hindsight", "loss", "soft"], dashes = ["solid", "dot", "dash"];
  const traces = JSON.parse(element("figures").textContent).map(({ label, x, y }, index) => {
    const tone = tones[index % tones.length], dash = dashes[Math.floor(index / tones.length) % dashes.length];
    return line(plain(label), tone, { x, y }, { line: { color: colour(tone), width: 1.75, dash } });
  });
  return draw(element("equity-chart"), traces, {
    showlegend: true, xaxis: dates(),
    yaxis: titled("Profit", { hoverformat: ",.2f", separatethousands: true, exponentformat: "none" }),
  });
}
