// Saving a list as CSV, by the rules of outputs.to_csv. Tests hold the two together.

const FORMULA = /^'*[=+\-@\t\r]/;
const PLAIN_NUMBER = /^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$/;
const SAVED_DIGITS = 9;

function plainText(value) {
  if (typeof value !== "number") return String(value ?? "");
  return Number.isNaN(value) ? "" : String(Number(value.toPrecision(SAVED_DIGITS)));
}

/** A cell that no spreadsheet would run as a formula, in quotes if it needs them. */
function csvCell(value) {
  const plain = plainText(value);
  const text = FORMULA.test(plain) && !PLAIN_NUMBER.test(plain) ? `'${plain}` : plain;
  return /[",\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

/** Save some objects, or some Maps, which keep their order even where a header is a number. */
function saveCsv(name, records) {
  const maps = records.map((one) => (one instanceof Map ? one : new Map(Object.entries(one))));
  const rows = [maps[0]?.keys() ?? [], ...maps.map((one) => one.values())];
  const text = rows.map((row) => `${Array.from(row, csvCell)}\n`).join("");
  const mark = /[^\0-\x7f]/.test(text) ? "\ufeff" : ""; // Without it, Excel garbles all but ASCII.
  saveFile(`${name}.csv`, new Blob([mark, text], { type: "text/csv" }));
}
