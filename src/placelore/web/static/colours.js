// Palettes that hold under every common kind of colour blindness.

const INK = "#1c2530", SECOND = "#c2500a", GREY = "#c9ced4";
// Paul Tol's "muted" set.
const KINDS = ["#88ccee", "#ddcc77", "#44aa99", "#cc6677", "#332288", "#117733", "#aa4499", "#999933", "#882255"];
// ColorBrewer's YlGnBu and RdBu, by Cynthia Brewer.
const RISING = ["#ffffd9", "#edf8b1", "#c7e9b4", "#7fcdbb", "#41b6c4", "#1d91c0", "#225ea8", "#253494"];
const OPPOSED = ["#2166ac", "#67a9cf", "#d1e5f0", "#fbfaf7", "#fddbc7", "#ef8a62", "#b2182b"];

const channels = (colour) => [1, 3, 5].map((at) => parseInt(colour.slice(at, at + 2), 16));

function mixed(from, to, share) {
  const end = channels(to);
  const blend = channels(from).map((value, i) => Math.round(value + (end[i] - value) * share));
  return `#${blend.map((value) => value.toString(16).padStart(2, "0")).join("")}`;
}

const paler = remembered((colour) => mixed(colour, "#ffffff", 0.25));
const isDark = remembered((colour) => channels(colour).reduce((sum, value, i) => sum + value * [0.3, 0.59, 0.11][i], 0) < 120);

/** A function from values to colours. The `stops` are the values at even steps along the ramp. */
function ramp(colours, stops) {
  const shades = Array.from({ length: 65 }, (_, step) => {
    const at = (step / 64) * (colours.length - 1);
    return mixed(colours[Math.floor(at)], colours[Math.ceil(at)], at % 1);
  });
  return (value) => {
    let i = 0;
    while (i < stops.length - 2 && value > stops[i + 1]) i++;
    const within = clamp((value - stops[i]) / (stops[i + 1] - stops[i] || 1), 0, 1);
    return shades[Math.round((64 * (i + within)) / (stops.length - 1))];
  };
}
