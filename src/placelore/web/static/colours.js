// Palettes that hold under every common kind of colour blindness.

const INK = "#1c2530";
const SECOND = "#c2500a";
const GREY = "#c9ced4";
const NO_VALUE = "#8f959b"; // Darker than the pale end of any scale.
const TRIPS = "#0b5d7a";
// Okabe and Ito's set, with an indigo, a brown and an olive in place of its blues, which could pass
// for water.
const KINDS = [
  "#e69f00",
  "#4b36a8",
  "#009e73",
  "#cc79a7",
  "#f0e442",
  "#d53e00",
  "#6b4a2b",
  "#222222",
  "#999933",
];
// ColorBrewer's RdPu and PuOr, by Cynthia Brewer. Neither has the blue of water.
const RISING = [
  "#fff7f3",
  "#fde0dd",
  "#fcc5c0",
  "#fa9fb5",
  "#f768a1",
  "#dd3497",
  "#ae017e",
  "#7a0177",
];
const OPPOSED = ["#542788", "#998ec3", "#d8daeb", "#f7f7f7", "#fee0b6", "#f1a340", "#b35806"];

const channels = (colour) => [1, 3, 5].map((at) => parseInt(colour.slice(at, at + 2), 16));

/** The colour that lies a share of the way from one to another. */
function mixed(from, to, share) {
  const end = channels(to);
  const blend = channels(from).map((value, i) => Math.round(value + (end[i] - value) * share));
  return `#${blend.map((value) => value.toString(16).padStart(2, "0")).join("")}`;
}

const paler = remembered((colour) => mixed(colour, "#ffffff", 0.25));
const isDark = remembered(
  (colour) =>
    channels(colour).reduce((sum, value, i) => sum + value * [0.3, 0.59, 0.11][i], 0) < 120,
);

/** The colour of a class. After the palette's own come paler ones, then darker ones, and so on. */
function kindColour(number) {
  const colour = KINDS[number % KINDS.length];
  const variants = [colour, mixed(colour, "#ffffff", 0.6), mixed(colour, "#10304a", 0.5)];
  return variants[Math.floor(number / KINDS.length) % variants.length];
}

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
