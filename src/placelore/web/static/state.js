// The view, which lives in the address after the #.

const BLANK = {
  layer: "",
  period: "",
  colour: "",
  words: "",
  region: "",
  other: "",
  elsewhere: "",
  thin: "",
  picked: "",
  site: "",
  ranked: "",
  by: "",
  pin: "",
  opacity: "",
  at: "",
};

/** The view that the address names, or else the page's first. */
function readState(first) {
  const named = [...new URLSearchParams(location.hash.slice(1))].filter(([name]) =>
    Object.hasOwn(BLANK, name),
  );
  return {
    ...BLANK,
    ...(named.length ? { layer: first.layer, ...Object.fromEntries(named) } : first),
  };
}

/** A view with some changes. The pin marks what the words found, so it goes when they change. */
function changedState(state, changes) {
  const changed = { ...state, ...changes };
  if (changed.words !== state.words) changed.pin = "";
  return changed;
}

/** `step` makes it one that the browser's Back undoes. */
function writeState(state, step) {
  if (location.protocol === "about:") return; // A notebook's frame has no address.
  const encoded = (text) =>
    encodeURIComponent(text.toWellFormed()).replace(/%2C|%2F|%3A|%3B/g, decodeURIComponent);
  const fragment = `#${Object.entries(state)
    .filter(([, value]) => value)
    .map(([name, value]) => `${name}=${encoded(value)}`)
    .join("&")}`;
  if (fragment !== location.hash) history[step ? "pushState" : "replaceState"](null, "", fragment);
}

/** The map's zoom and middle, as "zoom/lat/lon". */
function viewpoint(map) {
  const { lat, lng } = map.getCenter();
  return `${map.getZoom().toFixed(2)}/${lat.toFixed(5)}/${lng.toFixed(5)}`;
}

/** Move the map to a viewpoint, if the text is one. */
function moveTo(map, text) {
  const numbers = text.split("/").map(parseFloat),
    valid = numbers.length === 3 && numbers.every(Number.isFinite);
  if (valid)
    map.setView([clamp(numbers[1], -85, 85), clamp(numbers[2], -540, 540)], numbers[0], {
      animate: false,
    });
  return valid;
}

/** A pin as the address holds it: "lat/lon/name". */
function pinText({ lat, lon, name }) {
  return `${lat.toFixed(5)}/${lon.toFixed(5)}/${name}`;
}

/** The place that such a text names, or null. */
function pinnedPlace(text) {
  const parts = text.split("/");
  const [lat, lon] = parts.map(parseFloat);
  if (!Number.isFinite(lat) || !Number.isFinite(lon)) return null;
  return { lat: clamp(lat, -85, 85), lon: clamp(lon, -540, 540), name: parts.slice(2).join("/") };
}
