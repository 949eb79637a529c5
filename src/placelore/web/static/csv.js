// Saving a list as CSV, by the rules of outputs.to_csv. Tests hold the two together.

const FORMULA = /^'*[=+\-@\t\r]/,
  PLAIN_NUMBER = /^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$/;

function csvCell(value) {
  const plain =
    typeof value === "number"
      ? Number.isNaN(value)
        ? ""
        : String(Number(value.toPrecision(9)))
      : String(value ?? "");
  const text = FORMULA.test(plain) && !PLAIN_NUMBER.test(plain) ? `'${plain}` : plain;
  return /[",\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

function saveCsv(name, records) {
  const text = [Object.keys(records[0] ?? {}), ...records.map(Object.values)]
    .map((row) => `${row.map(csvCell)}\n`)
    .join("");
  const mark = /[^\0-\x7f]/.test(text) ? "\ufeff" : ""; // Without it, Excel garbles all but ASCII.
  saveFile(`${name}.csv`, new Blob([mark, text], { type: "text/csv" }));
}

/** A list's heading, with a button that saves all of it. `records` gives an object for each row. */
function listHeading(title, name, records, level = "h3") {
  const save = button(
    ".save",
    {
      id: `save-${name}`,
      title: "Save this list as CSV",
      "aria-label": `Save as CSV: ${title}`,
      onclick: () => saveCsv(name, records()),
    },
    "CSV",
  );
  return make("div.heading", null, make(level, null, title), save);
}
