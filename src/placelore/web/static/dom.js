// Making elements. Text only ever becomes text nodes, so a name cannot turn into markup.

const MOST_PIXEL_DENSITY = 2; // A finer canvas is slower to paint, and looks no better.

const byId = (id) => document.getElementById(id);

/** Nested children as one list, without those that are false or empty. */
const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);

/** Make an element, as in `make("li.row", { onclick, "aria-label": "..." }, ...children)`. */
function make(selector, properties, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  for (const [name, value] of Object.entries(properties ?? {})) {
    if (name.includes("-")) element.setAttribute(name, value);
    else element[name] = value;
  }
  element.append(...present(children));
  return element;
}

function fill(element, ...children) {
  element.replaceChildren(...present(children));
}

const quiet = (...children) => make("p.quiet", null, ...children);
const notice = (...children) => make("p.notice", null, ...children);
const tag = (text) => make("span.tag", null, text);

function button(selector, properties, ...children) {
  return make(`button${selector}`, { type: "button", ...properties }, ...children);
}

/** A list of small things that lie side by side. */
function chips(id, elements) {
  const items = elements.map((element) => make("li", null, element));
  return make("ul.chips", { id }, items);
}

/** An element that shows a number as some text, and holds it in full. */
const number = (value, text = fixed(value)) => make("data", { value }, text);

/** A number to two decimals, with a true minus sign. */
function fixed(value) {
  const text = value.toFixed(2);
  return text === "-0.00" ? "0.00" : text.replace("-", "−");
}

/** A number to three significant digits. */
function rounded(value, notation) {
  return value.toLocaleString("en", { maximumSignificantDigits: 3, notation });
}

/** A count with its noun, as in "1,200 places". */
function counted(count, noun) {
  const whole = Math.round(count);
  return `${whole.toLocaleString("en")}\u00a0${noun}${whole === 1 ? "" : "s"}`;
}

/** The texts that are not empty, with dots between them. */
const dotted = (...texts) => texts.filter(Boolean).join(" · ");

const sentences = (...texts) => texts.filter(Boolean).join(" ");
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

/** Show a remark over the map. An empty one hides the last. */
function announce(text) {
  byId("message").hidden = !text;
  byId("message").textContent = text || "";
}

/** Hand the user a file to keep. */
function saveFile(name, blob) {
  const href = URL.createObjectURL(blob);
  make("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}

const screenDensity = () => Math.min(devicePixelRatio || 1, MOST_PIXEL_DENSITY);

/** Size a canvas for a density, by default the screen's, and give its context in CSS pixels. */
function cleared(canvas, width, height, density = screenDensity()) {
  canvas.width = width * density;
  canvas.height = height * density;
  const pen = canvas.getContext("2d");
  pen.scale(density, density);
  pen.lineJoin = "round";
  return pen;
}

/** The page's own typeface, as a canvas spells it. */
function font(size, weight = 400) {
  return `${weight} ${size}px ${getComputedStyle(document.body).fontFamily}`;
}

/** Run a page's main function, and say so if this browser cannot. */
function start(main) {
  main().catch((error) => {
    const needs = "It needs a whole file, and a browser of 2024 or later.";
    byId("summary").textContent = `This map could not be opened. ${needs} (${error})`;
    throw error;
  });
}
