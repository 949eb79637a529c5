// Sums and cosines. Packed vectors are the `values` of rows of one `width`, end to end.

const sum = (values) => values.reduce((total, value) => total + value, 0);
const largest = (values, floor = 0) => values.reduce((most, value) => Math.max(most, value), floor);
const dot = (first, second) => first.reduce((total, value, i) => total + value * second[i], 0);
const scaledBy = (vector, factor) => vector.map((value) => value * factor);

/** The sum of some vectors. The `width` has to be given only if there may be none. */
function vectorSum(vectors, width = vectors[0].length) {
  const total = new Float64Array(width);
  for (const vector of vectors) {
    for (let i = 0; i < width; i++) total[i] += vector[i];
  }
  return total;
}

/** The vector at a length of one, unless it has none. */
function unit(vector) {
  const length = Math.hypot(...vector) || 1;
  return Float64Array.from(vector, (value) => value / length);
}

/** One of some packed vectors, at a length of one. */
function direction({ values, width }, row) {
  return unit(values.subarray(row * width, (row + 1) * width));
}

/**
 * The cosine of each packed vector with one of length one. If that is narrower than they are, it
 * is set against their columns from `firstColumn` on.
 */
function cosines({ values, width }, towards, firstColumn = 0) {
  return new Float64Array(values.length / width).map((_, row) => {
    const start = row * width + firstColumn;
    let product = 0;
    let square = 0;
    for (let i = 0; i < towards.length; i++) {
      const value = values[start + i];
      product += value * towards[i];
      square += value * value;
    }
    return square ? product / Math.sqrt(square) : 0;
  });
}
