// One chart for sweeps, soaks and histories.

const frame = { width: 360, height: 190, left: 46, right: 340, top: 10, bottom: 166 };
const colours = 8;
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const plain = new Intl.NumberFormat("en", { maximumSignificantDigits: 5 }).format;

// Round values that span from `low` to `high`.
function roundTicks(low, high) {
  const rough = (high - low || 1) / 4;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 2.5, 5, 10].find((factor) => factor * power >= rough);
  const first = Math.floor(low / step);
  const count = Math.max(1, Math.ceil(high / step) - first);
  return Array.from({ length: count + 1 }, (_, i) => (first + i) * step);
}

function tickText(value) {
  return Math.abs(value) >= 1e4 ? compact.format(value) : plain(value);
}

function horizontalAxis(points, categories, inset) {
  const xs = categories ? [...categories.keys()] : [...new Set(points.map((point) => point.x))];
  xs.sort((a, b) => a - b);
  // Logarithmic for values that grow by factors.
  const log = !categories && xs[0] > 0 && xs.at(-1) >= 8 * xs[0] && median(xs) < xs.at(-1) / 2.5;
  const warp = log ? Math.log : (x) => x;
  const low = warp(xs[0]) - inset;
  const span = warp(xs.at(-1)) + inset - low;
  const place = (x) =>
    frame.left + (span ? (warp(x) - low) / span : 0.5) * (frame.right - frame.left);
  const dense = !categories && !log && xs.length > 16;
  const candidates = dense
    ? roundTicks(xs[0], xs.at(-1)).filter((x) => x >= xs[0] && x <= xs.at(-1))
    : xs;
  const asPowers = xs.at(-1) > 1e4 && xs.every((x) => Number.isInteger(Math.log2(x)));
  const numberText = asPowers && log ? (x) => `2^${Math.log2(x)}` : tickText;
  const labels = [];
  let taken = -Infinity;
  for (const x of candidates) {
    const full = categories ? categories[x] : numberText(x);
    const text = full.length > 16 ? `${full.slice(0, 15)}…` : full;
    const half = text.length * 3 + 3;
    if (place(x) - half < taken) continue;
    taken = place(x) + half;
    labels.push(svg("text", { x: place(x), y: frame.bottom + 16, "text-anchor": "middle" }, text));
  }
  return { place, labels, log };
}

function verticalAxis(points, fromZero) {
  const ys = points.map((point) => point.y).filter((y) => y != null);
  if (!ys.length) return { place: () => frame.bottom, labels: [] };
  // At least 5% either way, or noise would look like news.
  const ticks = fromZero
    ? roundTicks(0, greatest(ys))
    : roundTicks(Math.min(least(ys), median(ys) * 0.95), Math.max(greatest(ys), median(ys) * 1.05));
  const place = (y) =>
    frame.bottom -
    (((y ?? ticks[0]) - ticks[0]) / (ticks.at(-1) - ticks[0])) * (frame.bottom - frame.top);
  const labels = ticks.map((y) => [
    svg("line", { x1: frame.left, x2: frame.right, y1: place(y), y2: place(y) }),
    svg("text", { x: frame.left - 6, y: place(y) + 4, "text-anchor": "end" }, tickText(y)),
  ]);
  return { place, labels };
}

function lineMarks({ points }, across, up, withDots) {
  const at = (point) => `${across(point.x).toFixed(1)},${up(point.y).toFixed(1)}`;
  const sound = points.filter((point) => !point.failed && point.y != null);
  const dot = (point) =>
    svg("circle", { cx: across(point.x), cy: up(point.y), r: 2.6 }, svg("title", {}, point.note));
  const cross = (point) =>
    svg(
      "path",
      { class: "cross", d: `M${at(point)}m-4,-4l8,8m0,-8l-8,8` },
      svg("title", {}, point.note),
    );
  return [
    svg("polyline", { points: sound.map(at).join(" ") }),
    (withDots || sound.length === 1) && sound.map(dot),
    points.filter((point) => point.failed).map(cross),
  ];
}

function barMarks({ points }, across, up, position, count) {
  const width = Math.min(36, ((across(1) - across(0)) * 0.75) / count);
  return points.map(({ x, y, note }) => {
    const left = across(x) + (position - count / 2) * width;
    const box = { x: left, y: up(y), width: width * 0.9, height: frame.bottom - up(y) };
    return svg("rect", box, svg("title", {}, note));
  });
}

// series: [{name, points: [{x, y, note, failed}]}]. With `categories`, x is a position in them.
// The first series lie on top, and of very many only they have a colour.
function chart({ title, yName, xName, series, categories, bars, fromZero = true }) {
  const points = series.flatMap((line) => line.points);
  const across = horizontalAxis(points, categories, bars ? 0.5 : 0);
  const up = verticalAxis(points, fromZero);
  const coloured = series.length > colours ? 3 : colours;
  const marks = series.map((line, i) =>
    svg(
      "g",
      { class: `series ${i < coloured ? `colour${i}` : "muted"}` },
      svg("title", {}, line.name),
      bars
        ? barMarks(line, across.place, up.place, i, series.length)
        : lineMarks(line, across.place, up.place, i < coloured && points.length <= 200),
    ),
  );
  const legend = series
    .slice(0, coloured)
    .map((line, i) => html(`span.key.colour${i}`, {}, line.name));
  if (series.length > coloured)
    legend.push(html("span.key.muted", {}, `${series.length - coloured} others`));
  const axes = `${yName} by ${xName}${across.log ? " (log scale)" : ""}`;
  return html(
    "figure.chart",
    {},
    html("figcaption", {}, html("b", {}, title), html("span", {}, axes)),
    svg(
      "svg",
      { viewBox: `0 0 ${frame.width} ${frame.height}`, role: "img", "aria-label": axes },
      up.labels,
      across.labels,
      marks.reverse(),
    ),
    series.some((line) => line.name) && html("div.legend", {}, legend),
  );
}

const charts = (items, build) => gradually(items, 9, build, html("div.charts"));
