// Reading what packing.py wrote.

const ARRAYS = {
  int8: Int8Array,
  uint8: Uint8Array,
  int16: Int16Array,
  uint16: Uint16Array,
  int32: Int32Array,
  uint32: Uint32Array,
  float32: Float32Array,
  float64: Float64Array,
};
const LENGTH_BYTES = 4; // A part starts with the length of its JSON.

/** The function, with its result for each argument kept. */
function remembered(compute) {
  const results = new Map();
  return (key) => {
    if (!results.has(key)) results.set(key, compute(key));
    return results.get(key);
  };
}

/** Read a part. It is JSON, followed by the bytes of the arrays that the JSON points to. */
async function unpack(blob) {
  const inflated = blob.stream().pipeThrough(new DecompressionStream("deflate"));
  const buffer = await new Response(inflated).arrayBuffer();
  const jsonLength = new DataView(buffer).getUint32(0, true);
  const json = new TextDecoder().decode(new Uint8Array(buffer, LENGTH_BYTES, jsonLength));
  const planes = new Uint8Array(buffer, LENGTH_BYTES + jsonLength);
  return JSON.parse(json, (_, value) => (value?.$array ? readArray(planes, value) : value));
}

/** An array is stored in planes: the first byte of every number, then the second, and so on. */
function readArray(planes, { $array: type, start, length }) {
  const array = new ARRAYS[type](length);
  const bytes = new Uint8Array(array.buffer);
  const width = array.BYTES_PER_ELEMENT;
  for (let plane = 0; plane < width; plane++) {
    const planeStart = start + plane * length;
    for (let i = 0; i < length; i++) bytes[i * width + plane] = planes[planeStart + i];
  }
  return array;
}

/** One of the page's blocks of data. Each is unpacked when it is first needed. */
const part = remembered((name) => {
  const text = atob(document.getElementById(`part-${name}`).textContent);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return unpack(new Blob([bytes]));
});

/** Positions are stored as steps from the last one, with each step's sign in its lowest bit. */
function readPositions({ lat, lon, units }) {
  const degrees = (steps) => {
    let total = 0;
    return Float64Array.from(steps, (step) => {
      total += (step >>> 1) ^ -(step & 1);
      return total / units;
    });
  };
  return { lat: degrees(lat), lon: degrees(lon) };
}

/** Where each of some runs starts if they lie end to end, and then where the last one ends. */
function offsets(sizes) {
  const starts = new Uint32Array(sizes.length + 1);
  for (let i = 0; i < sizes.length; i++) starts[i + 1] = starts[i] + sizes[i];
  return starts;
}

/** A sparse matrix, as a function that calls `visit(column, value)` for each entry of a row. */
function readLists({ sizes, gaps, values }) {
  const starts = offsets(sizes);
  return (row, visit) => {
    let column = 0;
    for (let entry = starts[row]; entry < starts[row + 1]; entry++) {
      column += gaps[entry];
      visit(column, values?.[entry]);
    }
  };
}
