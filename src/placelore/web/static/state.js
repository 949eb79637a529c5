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
  hidden: "",
  measures: "",
  chosen: "",
  before: "",
  by: "",
  pin: "",
  opacity: "",
  at: "",
};

const FURTHEST_LAT = 85; // The map's projection ends here.
const FURTHEST_LON = 540; // A map across the date line runs on past 180°.

/** The view that the address names, or else the page's first. */
function readState(first) {
  const pairs = [...new URLSearchParams(location.hash.slice(1))];
  const named = pairs.filter(([name]) => Object.hasOwn(BLANK, name));
  if (!named.length) return { ...BLANK, ...first };
  return { ...BLANK, layer: first.layer, ...Object.fromEntries(named) };
}

/** A view with some changes. The pin goes with the search, or the region, that it came from. */
function changedState(state, changes) {
  const changed = { ...state, ...changes };
  const leavesRegion = state.region && changed.region !== state.region;
  if (changed.words !== state.words || leavesRegion) changed.pin = "";

  // A region or a search brings its own colouring. When both are closed, the earlier one returns.
  const isBorrowed = Boolean(changed.region || changed.words);
  if (changed.colour) changed.before = "";
  else if (state.colour && state.colour !== "words") changed.before = state.colour;
  if (!isBorrowed && changed.before) Object.assign(changed, { colour: changed.before, before: "" });
  return changed;
}

/** Put a view into the address. `step` makes it one that the browser's Back undoes. */
function writeState(state, step) {
  if (location.protocol === "about:") return; // A notebook's frame has no address.
  const pairs = Object.entries(state).filter(([, value]) => value);
  const fragment = `#${pairs.map(([name, value]) => `${name}=${inAddress(value)}`).join("&")}`;
  if (fragment === location.hash) return;
  if (step) history.pushState(null, "", fragment);
  else history.replaceState(null, "", fragment);
}

/** Escape a text for the address. Commas, slashes, colons and semicolons stay readable. */
function inAddress(text) {
  return encodeURIComponent(text.toWellFormed()).replace(/%2C|%2F|%3A|%3B/g, decodeURIComponent);
}

/** The map's zoom and middle, as "zoom/lat/lon". */
function viewpoint(map) {
  const { lat, lng } = map.getCenter();
  return `${map.getZoom().toFixed(2)}/${lat.toFixed(5)}/${lng.toFixed(5)}`;
}

/** Move the map to a viewpoint, and say whether the text was one. */
function moveTo(map, text) {
  const numbers = text.split("/").map(parseFloat);
  if (numbers.length !== 3 || !numbers.every(Number.isFinite)) return false;
  const [zoom, lat, lon] = numbers;
  map.setView(onTheMap(lat, lon), zoom, { animate: false });
  return true;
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
  return { ...onTheMap(lat, lon), name: parts.slice(2).join("/") };
}

/** The nearest position that the map can show. */
function onTheMap(lat, lon) {
  return {
    lat: clamp(lat, -FURTHEST_LAT, FURTHEST_LAT),
    lon: clamp(lon, -FURTHEST_LON, FURTHEST_LON),
  };
}
