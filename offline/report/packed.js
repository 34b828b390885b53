// Columns as `series.packed` wrote them, and finding places in them.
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
const clamp = (value, low, high) => Math.max(low, Math.min(high, value));
