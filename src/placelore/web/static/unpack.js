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

/** The function, with its result for each argument kept. */
function remembered(make) {
  const made = new Map();
  return (key) => {
    if (!made.has(key)) made.set(key, make(key));
    return made.get(key);
  };
}

async function unpack(blob) {
  const buffer = await new Response(
    blob.stream().pipeThrough(new DecompressionStream("deflate")),
  ).arrayBuffer();
  const size = new DataView(buffer).getUint32(0, true);
  const planes = new Uint8Array(buffer, 4 + size);
  return JSON.parse(new TextDecoder().decode(new Uint8Array(buffer, 4, size)), (_, value) => {
    if (!value?.$array) return value;
    const { start, length } = value;
    const array = new ARRAYS[value.$array](length);
    const bytes = new Uint8Array(array.buffer);
    const width = array.BYTES_PER_ELEMENT;
    for (let plane = 0; plane < width; plane++) {
      for (let i = 0; i < length; i++)
        bytes[i * width + plane] = planes[start + plane * length + i];
    }
    return array;
  });
}

/** One of the page's blocks of data. Each is unpacked when it is first needed. */
const part = remembered((name) => {
  const text = atob(document.getElementById(`part-${name}`).textContent);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return unpack(new Blob([bytes]));
});

function readPositions({ lat, lon, units }) {
  const degrees = (steps) => {
    let total = 0;
    return Float64Array.from(steps, (step) => (total += (step >>> 1) ^ -(step & 1)) / units);
  };
  return { lat: degrees(lat), lon: degrees(lon) };
}

function offsets(sizes) {
  const starts = new Uint32Array(sizes.length + 1);
  sizes.forEach((size, i) => (starts[i + 1] = starts[i] + size));
  return starts;
}

/** A sparse matrix, as a function that calls `visit(column, value)` for each entry of a row. */
function readLists({ sizes, gaps, values }) {
  const starts = offsets(sizes);
  return (row, visit) => {
    for (let at = starts[row], column = 0; at < starts[row + 1]; at++)
      visit((column += gaps[at]), values?.[at]);
  };
}

function unit(vector) {
  const length = Math.hypot(...vector) || 1;
  return Float64Array.from(vector, (value) => value / length);
}

function direction({ values, width }, row) {
  return unit(values.subarray(row * width, (row + 1) * width));
}

/** The cosine of each packed vector with one of length one; or that of as many columns as it has, `from` one on. */
function cosines({ values, width }, towards, from = 0) {
  return new Float64Array(values.length / width).map((_, row) => {
    let dot = 0,
      square = 0;
    for (let i = 0, at = row * width + from; i < towards.length; i++, at++) {
      dot += values[at] * towards[i];
      square += values[at] * values[at];
    }
    return square && dot / Math.sqrt(square);
  });
}
