// Saving the view as a picture, and printing it. Both are the same sheet.

const MOST_NAMED_PINS = 30;
const PRINT_PATIENCE_MS = 1500;
// A picture has no links, so it spells out the licence and its address.
const PRINTED_OSM_CREDIT =
  "Map data © OpenStreetMap contributors, under the Open Database License: openstreetmap.org/copyright";

class Picture {
  constructor(map, tiles, credits) {
    Object.assign(this, { map, tiles, credits });
    byId("picture").onclick = () => this.save();
    byId("print").onclick = () => this.print();
    addEventListener("beforeprint", () => this.layOutForPrinter());
  }

  /** The whole picture as a canvas, with the map over some tiles. */
  sheet(tiles) {
    const { map, credits } = this;
    map.fire("mouseout"); // What the pointer happens to rest on is no part of the view.
    const frame = pictureFrame(map);
    const { canvas, pins } = snapshot(map, frame, tiles);
    const showsOsm = credits.osm || (tiles.length > 0 && this.tiles.isOsm);
    const lists = shownLegends.map(({ list }) => list && listLegend(list, pins));
    const legends = joinedLegends(shownLegends, lists);
    const faded = byId("legend").querySelector(".shade");
    return paintSheet({
      title: document.title,
      caption: viewCaption(),
      findings: [...new Set(shownLegends.flatMap(({ findings }) => findings ?? []))],
      drawing: canvas,
      frame,
      legends: legends.filter(({ about, ramp, keys }) => about || ramp || keys.length > 0),
      fading: faded ? Number(getComputedStyle(faded).opacity) : 1,
      credits: dotted(credits.own, showsOsm && PRINTED_OSM_CREDIT),
    });
  }

  async save() {
    byId("picture").disabled = true;
    try {
      const sheet = tiled() ? await this.sheetWithTiles() : this.sheet([]);
      const png = await new Promise((resolve) => sheet.toBlob(resolve, "image/png"));
      if (!png) throw new Error("The browser has too little memory for it");
      saveFile(`${fileStem(document.title)}.png`, png);
    } catch (error) {
      announce(`The picture could not be saved. ${error.message}.`);
    } finally {
      byId("picture").disabled = false;
    }
  }

  /** The sheet over tiles that may be saved. If there are none, it has the page's own base map. */
  async sheetWithTiles() {
    announce("Fetching the picture's street tiles…");
    const asked = viewpointOf(this.map);
    const copies = await this.tiles.copies(pictureFrame(this.map)).catch(() => null);
    announce("");
    // The page can be used while the tiles are on their way.
    if (!tiled()) return this.sheet([]);
    if (viewpointOf(this.map) !== asked) return this.sheetWithTiles();
    if (copies) return this.sheet(copies);
    const sheet = this.tiles.without(() => this.sheet([]));
    announce(
      "The picture was saved without the online streets. Their server did not answer, or does not let them be saved (CORS). Print keeps those that you see.",
    );
    return sheet;
  }

  print() {
    this.isLaidOut = false;
    print();
    // A frame that may not print ignores the call, and gives no sign of that.
    setTimeout(() => {
      if (!this.isLaidOut)
        announce("This window does not allow printing. Save the picture instead.");
    }, PRINT_PATIENCE_MS);
  }

  /** Put the sheet where the printer's styles show it. A browser waits for no tile at this point. */
  layOutForPrinter() {
    // A sheet stays afterwards, as a phone may say that printing has ended before it has read it.
    byId("sheet")?.remove();
    announce(""); // A slow print dialogue may have been taken for a refusal.
    let sheet;
    if (this.tiles.incomplete) {
      sheet = this.tiles.without(() => this.sheet([]));
      announce("The printed map has no online streets, as some of their tiles had not loaded.");
    } else {
      sheet = this.sheet(this.tiles.onScreen());
    }
    document.body.append(Object.assign(sheet, { id: "sheet" }));
    this.isLaidOut = true;
  }
}

/** All that decides which ground is on the screen, as a text. */
const viewpointOf = (map) => `${map.getZoom()} ${map.getBounds().toBBoxString()}`;

/** What the header's captioned parts say of the view, as in "When: night". */
function viewCaption() {
  const parts = [...document.querySelectorAll("[data-caption]")].map((element) => {
    const menu = element.querySelector("select");
    if (!menu) return element.textContent;
    return menu.value && `${element.dataset.caption}: ${menu.selectedOptions[0].text}`;
  });
  return dotted(...parts);
}

/** The legends, each followed by its list. One that has only keys joins the legend before it. */
function joinedLegends(legends, lists) {
  const groups = [];
  legends.forEach((legend, i) => {
    const isOnlyKeys = !legend.title && !legend.about && !legend.ramp;
    if (isOnlyKeys && groups.length > 0) groups.at(-1).legend.keys.push(...legend.keys);
    else groups.push({ legend: { ...legend, keys: [...legend.keys] }, lists: [] });
    groups.at(-1).lists.push(lists[i]);
  });
  return present(groups.map((group) => [group.legend, group.lists]));
}

/** A legend that names a list's regions, or those of its pins that are in the picture, or null. */
function listLegend({ about, rows }, pins) {
  const pinOf = new Map(pins.map((pin) => [pin.marker, pin]));
  const shown = rows.filter(({ marker, symbol }) => symbol || pinOf.has(marker));
  if (shown.length === 0) return null;
  const keys = shown.slice(0, MOST_NAMED_PINS).map(({ marker, symbol, label, figure }) => {
    return { ...(symbol ?? pinOf.get(marker)), size: 17, stroke: false, label, figure };
  });
  const cut = shown.length > keys.length && `The first ${keys.length} of ${shown.length}.`;
  return { about: sentences(cut, about), keys };
}

/** A title as the name of a file, with only its letters and digits. */
function fileStem(title) {
  const words = title.toLowerCase().match(/[\p{L}\p{M}\p{N}]+/gu) ?? ["map"];
  return [...words.join("-")].slice(0, 60).join("");
}
