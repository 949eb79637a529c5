// Making elements. Text only ever becomes text nodes, so a name cannot turn into markup.

const byId = (id) => document.getElementById(id);
const present = (children) => children.flat(2).filter((child) => child || child === 0);

/** `make("li.row", {onclick, "aria-label": "..."}, children...)`. Children that are false or empty are left out. */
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
const button = (selector, properties, ...children) =>
  make(`button${selector}`, { type: "button", ...properties }, ...children);
const number = (value, text = fixed(value)) => make("data", { value }, text);
const fixed = (value) =>
  value
    .toFixed(2)
    .replace(/^-(?=0\.00)/, "")
    .replace("-", "−");
const counted = (count, noun) =>
  `${Math.round(count).toLocaleString("en")}\u00a0${noun}${Math.round(count) === 1 ? "" : "s"}`;
const rounded = (value, notation) =>
  value.toLocaleString("en", { maximumSignificantDigits: 3, notation });
const dotted = (...texts) => texts.filter(Boolean).join(" · ");
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

/** A remark over the map; none, if it is empty. */
function announce(text) {
  byId("message").hidden = !text;
  byId("message").textContent = text || "";
}

/** Size a canvas for the screen's density, and give its context in CSS pixels. */
function cleared(canvas, width, height) {
  const density = Math.min(devicePixelRatio || 1, 2);
  canvas.width = width * density;
  canvas.height = height * density;
  const pen = canvas.getContext("2d");
  pen.scale(density, density);
  pen.lineJoin = "round";
  return pen;
}

const font = (size, weight = 400) =>
  `${weight} ${size}px ${getComputedStyle(document.body).fontFamily}`;

/** Run a page's main function, and say so if this browser cannot. */
function start(main) {
  main().catch((error) => {
    byId("summary").textContent =
      `This map could not be opened. It needs a whole file, and a browser of 2024 or later. (${error})`;
    throw error;
  });
}
