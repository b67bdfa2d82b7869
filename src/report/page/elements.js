// Elements, and numbers as words. Text only ever becomes text nodes, so no name can be markup.

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else if (value != null) node.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) if (child) node.append(child);
  return node;
}

// `selector` is "tag.class.class". Attributes that are functions listen for that event.
function html(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  if (classes.length) node.className = classes.join(" ");
  return fill(node, attributes, children);
}

function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

function section(id, title, ...children) {
  return html("section", { id }, html("h2", {}, title), children);
}

const badge = (tone, text) => html(`span.badge.${tone}`, {}, text);
const hint = (text) => html("p.hint", {}, text);

// Builds `step` items at a time, on request, which keeps a page of any size quick.
function gradually(items, step, build, holder, wrapper = holder) {
  let shown = 0;
  const more = html("button.more", { click: showMore });
  function showMore() {
    holder.append(...items.slice(shown, shown + step).map(build));
    shown += step;
    more.hidden = shown >= items.length;
    more.textContent = `Show more (${whole(items.length - shown)} left)`;
  }
  showMore();
  return html("div", {}, wrapper, more);
}

function listing(headings, items, cellsOf) {
  const body = html("tbody");
  const head = html(
    "thead",
    {},
    html(
      "tr",
      {},
      headings.map((text) => html("th", {}, text)),
    ),
  );
  const line = (item) =>
    html(
      "tr",
      {},
      cellsOf(item).map((cell) => html("td", {}, cell)),
    );
  return gradually(items, 12, line, body, html("div.sheet", {}, html("table", {}, head, body)));
}

function command(text) {
  const code = html("code", {}, text);
  async function copy(event) {
    getSelection().selectAllChildren(code);
    // Plain http has no clipboard; the command is selected all the same.
    const copied = await navigator.clipboard?.writeText(text).then(
      () => true,
      () => false,
    );
    if (copied) event.target.textContent = "Copied";
  }
  return html("div.command", {}, code, html("button", { click: copy }, "Copy"));
}

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return groups;
}

function matcher(query) {
  const words = query.toLowerCase().split(/\s+/);
  return (text) => words.every((word) => text.includes(word));
}

const least = (values) => values.reduce((a, b) => Math.min(a, b), Infinity);
const greatest = (values) => values.reduce((a, b) => Math.max(a, b), -Infinity);
const median = (values) => [...values].sort((a, b) => a - b)[(values.length - 1) >> 1];

const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 }).format;
const precise = new Intl.NumberFormat("en", {
  minimumSignificantDigits: 4,
  maximumSignificantDigits: 4,
}).format;
const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;
const ratioText = (ratio) => `${ratio.toFixed(2)}×`;
const sentence = (...parts) => parts.filter(Boolean).join(" · ");
const minuteOf = (timestamp) => `${timestamp.slice(0, 16).replace("T", " ")} UTC`;

function percentChange(ratio) {
  const digits = Math.abs((ratio - 1) * 100).toFixed(1);
  return `${digits === "0.0" ? "" : ratio < 1 ? "−" : "+"}${digits}%`;
}

function duration(ms) {
  if (ms < 0.1) return `${precise(ms * 1000)} µs`;
  if (ms < 1000) return `${precise(ms)} ms`;
  return ms < 180000 ? `${(ms / 1000).toFixed(ms < 10000 ? 2 : 0)} s` : `${whole(ms / 60000)} min`;
}

function rateText(row) {
  if (row.tflops) return `${precise(row.tflops)} TFLOP/s`;
  return row.gbs ? `${precise(row.gbs)} GB/s` : "";
}

const toneOf = (verdict) =>
  ({ passed: "good", failed: "bad", unverified: "plain", skipped: "plain", running: "plain" })[verdict] ?? "warn";

const metricNames = (rows) => [...new Set(rows.flatMap((row) => Object.keys(row.metrics ?? {})))];
const metricOf = ({ metrics = {} }, name) => (Object.hasOwn(metrics, name) ? metrics[name] : null);
