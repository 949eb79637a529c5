// The page about the API. All that it shows comes from the server's schema.

const GROUPS = { atlas: "The atlas", guide: "The guide", server: "The server" };
const TYPE_NAMES = {
  string: "text",
  integer: "whole number",
  number: "number",
  boolean: "true or false",
  array: "list",
  object: "object",
};
const MOST_LETTERS_SHOWN = 20000;
const LINE_LETTERS = 64; // A value of JSON that is no longer than this stays on one line.
const NO_REAL_LIMIT = 2 ** 31; // The schema's greater bounds only keep numbers within their types.
const WIDE_SCREEN = "(min-width: 961px)"; // The styles then put an example beside its parameters.
const JSON_TYPE = "application/json";

// A proxy may put the server under any path, so its root is found from the page's own address.
const OWN_PATH = location.pathname.replace(/\/$/, "");
const ROOT =
  location.origin + OWN_PATH.slice(0, OWN_PATH.length - document.body.dataset.path.length);

/** Gather what the schema says of one path, whichever of GET and POST it takes. */
function readEndpoint(schema, path) {
  const { get, post } = schema.paths[path];
  const operation = post ?? get;
  const endpoint = {
    path,
    methods: Object.keys(schema.paths[path]).map((method) => method.toUpperCase()),
    group: operation.tags[0],
    summary: operation.summary,
    whyNoExample: operation["x-no-example"],
    needsToken: Boolean(operation.security),
    parameters: [],
    example: {},
  };
  if (!post) return endpoint;

  const body = post.requestBody.content[JSON_TYPE];
  const { properties, required = [] } =
    schema.components.schemas[body.schema.$ref.split("/").at(-1)];
  endpoint.parameters = Object.entries(properties).map(([name, details]) => ({
    name,
    details,
    isRequired: required.includes(name),
  }));
  endpoint.example = body.example ?? Object.fromEntries(required.map((name) => [name, ""]));
  return endpoint;
}

/** A text in which what stands between backticks is set as code. */
function prose(text) {
  return text.split("`").map((piece, i) => (i % 2 ? make("code", null, piece) : piece));
}

/** Say what values a schema allows, as in "whole number, 1 to 1,000". */
function allowedValues(details) {
  if (details.anyOf) {
    const forms = details.anyOf.filter(({ type }) => type !== "null");
    return forms.map(allowedValues).join(" or ");
  }
  if (details.enum) return details.enum.join(" | ");
  const type = TYPE_NAMES[details.type];
  if (details.minimum === undefined) return type;
  if (!(details.maximum < NO_REAL_LIMIT)) return `${type}, from ${details.minimum}`;
  return `${type}, ${details.minimum} to ${details.maximum.toLocaleString("en")}`;
}

function parameterList(parameters) {
  const entries = parameters.map(({ name, details, isRequired }) => {
    const hasDefault = (details.default ?? null) !== null;
    const facts = dotted(
      isRequired && "required",
      allowedValues(details),
      hasDefault && `default ${details.default}`,
    );
    return [
      make("dt", null, make("code", null, name), " ", make("span.quiet", null, facts)),
      make("dd", null, prose(details.description)),
    ];
  });
  return make("dl", null, entries);
}

/** The parameters that are needed or that the example gives, and then the others. */
function parameterPanel({ parameters, example }) {
  if (!parameters.length) return quiet("It takes no parameters.");
  const main = parameters.filter((one) => one.isRequired || Object.hasOwn(example, one.name));
  const others = parameters.filter((one) => !main.includes(one));
  const hasRoom = matchMedia(WIDE_SCREEN).matches;
  const heading = counted(others.length, main.length ? "more parameter" : "parameter");
  return make(
    "div",
    null,
    parameterList(main),
    others.length > 0 &&
      make("details", { open: hasRoom }, make("summary", null, heading), parameterList(others)),
  );
}

const isNested = (value) => value !== null && typeof value === "object";

/**
 * Parse JSON, and keep each number as it was written where the browser can. An id of twenty digits
 * would otherwise be rounded to another's.
 */
function parseExactly(text) {
  return JSON.parse(text, (_, value, context) => {
    const isRounded = Number.isInteger(value) && !Number.isSafeInteger(value);
    return isRounded && context ? JSON.rawJSON(context.source) : value;
  });
}

/** JSON with an item on each line, except that short values and lists of numbers take one line. */
function laidOut(value, indent = "") {
  const compact = JSON.stringify(value);
  if (!isNested(value) || (indent && compact.length <= LINE_LETTERS)) return compact;
  const isList = Array.isArray(value);
  if (compact === "{}" || (isList && !value.some(isNested))) return compact;
  const inner = `${indent}  `;
  const lines = Object.entries(value).map(([name, item]) => {
    const label = isList ? "" : `${JSON.stringify(name)}: `;
    return inner + label + laidOut(item, inner);
  });
  const [opening, closing] = isList ? "[]" : "{}";
  return `${opening}\n${lines.join(",\n")}\n${indent}${closing}`;
}

/** The request for some parameters: a GET if a query string can hold them, and otherwise a POST. */
function requestFor({ path, methods }, values) {
  const pairs = Object.entries(values).flatMap(([name, value]) =>
    [value].flat().map((item) => [name, item]),
  );
  // A query string has no way to write a null or an empty list.
  const isPlain = (value) => value !== null && !isNested(value);
  const fitsAQuery =
    pairs.every(([, item]) => isPlain(item)) &&
    Object.values(values).every((value) => [value].flat().length > 0);
  if (methods.includes("POST") && !(methods.includes("GET") && fitsAQuery)) {
    return { method: "POST", address: ROOT + path, body: JSON.stringify(values) };
  }
  const query = String(new URLSearchParams(pairs)).replace(/%2F|%2C/g, decodeURIComponent);
  return { method: "GET", address: ROOT + path + (query && `?${query}`) };
}

/** A text as one word of a POSIX shell, which then runs nothing that is in it. */
function shellWord(text) {
  return `'${text.replaceAll("'", "'\\''")}'`;
}

function curlCommand({ address, body }, needsToken) {
  const words = ["curl", shellWord(address)];
  if (needsToken) words.push('-H "Authorization: Bearer $PLACELORE_TOKEN"');
  if (body) words.push("--json", shellWord(body));
  return words.join(" ");
}

/** The elements that show the server's reply. */
async function shownReply(request, reply) {
  const verdict = make(
    reply.ok ? "p.verdict" : "p.verdict.refused",
    null,
    `Status ${reply.status}`,
  );
  const type = reply.headers.get("Content-Type") ?? "";
  let text = await reply.text();
  if (reply.ok && type.startsWith("text/html")) {
    if (request.method === "POST") return [verdict, quiet("The answer is a web page.")];
    return [verdict, make("a", { href: request.address, target: "_blank" }, "Open the page")];
  }
  if (type.includes("json")) text = laidOut(parseExactly(text));
  return [
    verdict,
    make("pre", { tabIndex: 0 }, text.slice(0, MOST_LETTERS_SHOWN)),
    text.length > MOST_LETTERS_SHOWN && quiet("This is only the start of the answer."),
  ];
}

/** An endpoint's example, which can be changed and sent. */
class Trial {
  constructor(endpoint) {
    this.endpoint = endpoint;
    this.sent = 0;
    const text = laidOut(endpoint.example);
    this.editor = make("textarea", {
      value: text,
      rows: text.split("\n").length,
      spellcheck: false,
      autocapitalize: "off",
      oninput: () => this.showCommand(),
    });
    this.command = make("pre.command");
    this.outcome = make("div.outcome", { "aria-live": "polite" });
    const caption = make("span.quiet", null, "Parameters to try, in JSON");
    this.element = make(
      "div.trial",
      null,
      endpoint.whyNoExample &&
        make("p.notice", null, make("b", null, "No example. "), prose(endpoint.whyNoExample)),
      endpoint.parameters.length > 0 && make("label", null, caption, this.editor),
      this.command,
      button(
        "",
        { onclick: () => this.send(), "aria-label": `Try it: ${endpoint.path}` },
        "Try it",
      ),
      this.outcome,
    );
    this.showCommand();
  }

  /** The request that the editor holds, or null if that is no JSON object. */
  request() {
    let values;
    try {
      values = parseExactly(this.editor.value);
    } catch {
      return null;
    }
    if (!isNested(values) || Array.isArray(values)) return null;
    return requestFor(this.endpoint, values);
  }

  showCommand() {
    const request = this.request();
    this.command.textContent = request ? curlCommand(request, this.endpoint.needsToken) : "…";
  }

  async send() {
    const turn = ++this.sent;
    const request = this.request();
    if (!request) {
      fill(
        this.outcome,
        make("p.notice", null, 'Write the parameters as a JSON object, such as {"k": 3}.'),
      );
      return;
    }
    fill(this.outcome, quiet("Asking…"));
    const { method, address, body } = request;
    const headers = body ? { "Content-Type": JSON_TYPE } : {};
    let shown;
    try {
      shown = await shownReply(request, await fetch(address, { method, headers, body }));
    } catch {
      shown = make("p.notice", null, "The server did not answer. Is it still running?");
    }
    if (turn === this.sent) fill(this.outcome, shown);
  }
}

function endpointSection(endpoint) {
  const heading = make(
    "div.heading",
    null,
    make("h3", null, endpoint.path),
    endpoint.methods.map((method) => make("span.method", null, method)),
    make("p", null, prose(endpoint.summary)),
  );
  const trial = new Trial(endpoint);
  return make(
    "section.endpoint",
    { id: endpoint.path },
    heading,
    parameterPanel(endpoint),
    trial.element,
  );
}

function show(schema) {
  const endpoints = Object.keys(schema.paths).map((path) => readEndpoint(schema, path));
  fill(byId("about"), prose(schema.info.description));
  byId("map-link").hidden = !endpoints.some(({ group }) => group === "atlas");
  for (const [group, title] of Object.entries(GROUPS)) {
    const members = endpoints.filter((endpoint) => endpoint.group === group);
    if (!members.length) continue;
    // Those that can be tried as they stand come first.
    members.sort((first, second) => Boolean(first.whyNoExample) - Boolean(second.whyNoExample));
    const links = members.map(({ path }) => make("a", { href: `#${path}` }, path));
    byId("contents").append(make("b", null, title), ...links);
    byId("endpoints").append(make("h2", null, title), ...members.map(endpointSection));
  }
  byId("status").hidden = true;
  // The browser looked for the section that the address names before there was any.
  byId(location.hash.slice(1))?.scrollIntoView();
}

async function openPage() {
  byId("map-link").href = `${ROOT}/`;
  byId("schema-link").href = `${ROOT}/openapi.json`;
  try {
    const reply = await fetch(`${ROOT}/openapi.json`);
    if (!reply.ok) throw new Error(`status ${reply.status}`);
    show(await reply.json());
  } catch (error) {
    byId("status").textContent =
      `The schema could not be read (${error.message}). Reload the page.`;
  }
  document.body.ariaBusy = false;
}

openPage();
