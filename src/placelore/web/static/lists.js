// The lists in the panel.

const LISTED = 10;
const MORE_LISTED = 50;

/** The numbers that have a value, the largest first. */
function ranked(rows, value) {
  return rows.filter((row) => !Number.isNaN(value(row))).sort((a, b) => value(b) - value(a));
}

/** A list's heading, with a button that saves all of it. `records` gives an object for each row. */
function listHeading(title, name, records, level = "h3") {
  const properties = {
    id: `save-${name}`,
    title: "Save this list as CSV",
    "aria-label": `Save as CSV: ${title}`,
    onclick: () => saveCsv(name, records()),
  };
  return make("div.heading", null, make(level, null, title), button(".save", properties, "CSV"));
}

/**
 * The first `count` of some things, each made by `item`, and a button for more. That calls `relist`
 * with the new count, which must make the list again.
 */
function pagedList(id, things, item, count, relist) {
  const showMore = async () => {
    await relist(count + MORE_LISTED);
    byId(id).children[count].querySelector("button").focus();
  };
  const label = `Show more of ${things.length.toLocaleString("en")}`;
  return [
    make("ol", { id }, things.slice(0, count).map(item)),
    things.length > count && button(".more", { onclick: showMore }, label),
  ];
}

/** The middle of a list's row: a name with its tags, over some quiet remarks. */
function rowText(name, tags, remarks) {
  return make(
    "span.text",
    null,
    make("span.name", null, name),
    present(tags).map((text) => tag(text)),
    present(remarks).map((remark) => make("span.quiet", null, remark)),
  );
}
