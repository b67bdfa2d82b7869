// Rate against each swept value, the fastest launch shapes, and rate over a soak.

const valueText = (value) => (typeof value === "string" ? value : JSON.stringify(value));

function measureOf(rows) {
  if (rows.every((row) => row.tflops)) return { key: "tflops", name: "TFLOP/s" };
  return rows.some((row) => row.gbs) ? { key: "gbs", name: "GB/s" } : { key: "ms", name: "ms" };
}

// The other paths that tell lines apart: not those that move in step with `path`.
function independentPaths(rows, path) {
  const columns = [...groupBy(rows, (row) => valueText(row.sweep[path])).values()];
  const varies = (other) => (column) =>
    column.some((row) => valueText(row.sweep[other]) !== valueText(column[0].sweep[other]));
  return Object.keys(rows[0].sweep).filter((other) => columns.some(varies(other)));
}

function onePerColumn(points, pick) {
  return [...groupBy(points, (point) => point.x).values()].map((column) => {
    const y = pick(column.map((point) => point.y));
    return column.find((point) => point.y === y);
  });
}

// Too many lines to tell apart become three.
function envelope(series) {
  const points = series.flatMap((line) => line.points);
  return Object.entries({ highest: greatest, median, lowest: least }).map(([name, pick]) => ({
    name: `${name} of ${whole(series.length)}`,
    points: onePerColumn(points, pick),
  }));
}

function sweepChart({ job, path, rows, metric }) {
  const { key, name: unit } = metric ? { name: metric } : measureOf(rows);
  const numeric = rows.every((row) => typeof row.sweep[path] === "number");
  const positions = new Map();
  for (const row of numeric ? [] : rows) {
    const text = valueText(row.sweep[path]);
    if (!positions.has(text)) positions.set(text, positions.size);
  }
  const others = independentPaths(rows, path);
  const pointOf = (row) => ({
    x: numeric ? row.sweep[path] : positions.get(valueText(row.sweep[path])),
    y: metric ? row.metrics[metric] : (row[key] ?? 0),
    note: metric
      ? sentence(row.case, row.where, `${metric} ${row.metrics[metric]}`)
      : sentence(row.case, row.where, rateText(row), duration(row.ms)),
  });
  const linesBy = (deviceOf) => {
    const lineOf = (row) =>
      sentence(...others.map((other) => `${other}=${valueText(row.sweep[other])}`), deviceOf(row));
    return [...groupBy(rows, lineOf)].map(([name, all]) => ({ name, points: all.map(pointOf) }));
  };
  let series = linesBy((row) => row.where);
  if (series.length > colours && rows[0].where) {
    const ofModels = linesBy((row) => `median ${row.model}`);
    series = ofModels.map(({ name, points }) => ({ name, points: onePerColumn(points, median) }));
  }
  if (series.length > colours) series = envelope(series);
  for (const line of series) line.points.sort((a, b) => a.x - b.x);
  const categories = numeric ? null : [...positions.keys()];
  const bars = !numeric && positions.size * series.length <= 64;
  return chart({ title: job, yName: unit, xName: path, series, categories, bars });
}

function fastestLaunches(fastest) {
  const severalModels = fastest.some(({ device }) => device !== fastest[0].device);
  const ties = ({ ties: all }) => [
    all.slice(0, 6).map((tie) => html("div.name", { title: tie.launch }, tie.case)),
    all.length > 6 && `and ${whole(all.length - 6)} more`,
    !all.length && "none",
  ];
  const cells = (best) => [
    caseName({ case: best.case, where: severalModels && best.device }),
    best.launch,
    duration(best.median_ms),
    whole(best.tried),
    ties(best),
  ];
  return listing(["Fastest launch shape", "Launch", "Kernel", "Tried", "Ties"], fastest, cells);
}

function sweepPlots(measured, metric) {
  return [...groupBy(measured, (row) => row.job)].flatMap(([job, all]) =>
    Object.keys(all[0].sweep)
      .filter((path) =>
        all.some((row) => valueText(row.sweep[path]) !== valueText(all[0].sweep[path])),
      )
      .map((path) => ({ job, path, rows: all, metric })),
  );
}

function sweepsSection({ rows, fastest }) {
  // A value outside its limit is still a true one.
  const sound = rows.filter(
    (row) => row.step == null && (row.status !== "failed" || row.reason === "limit"),
  );
  const having = (metric) => sound.filter((row) => metricOf(row, metric) != null);
  const plots = [
    ...sweepPlots(sound.filter((row) => row.ms != null)),
    ...metricNames(sound).flatMap((metric) => sweepPlots(having(metric), metric)),
  ];
  if (!plots.length) return null;
  return section(
    "sweeps",
    "Sweeps",
    charts(plots, sweepChart),
    fastest.length > 0 && fastestLaunches(fastest),
  );
}

function soakChart([title, rows]) {
  const { key, name: unit } = measureOf(rows);
  const series = rows.map((row) => ({
    name: row.where,
    points: row.soak.series.map((window, i, all) => {
      const y = key === "ms" ? window.kernel_ms : (row[key] * row.ms) / window.kernel_ms;
      const failed = row.soak.difference != null && i === all.length - 1;
      const note = sentence(
        row.where,
        `${precise(y)} ${unit}`,
        gpuState(window),
        failed && row.message,
      );
      return { x: window.seconds, y: Number.isFinite(y) ? y : null, note, failed };
    }),
  }));
  const worst = ({ points }) => least(points.map(({ y, failed }) => (failed ? -1 : y)));
  if (series.length > colours) series.sort((a, b) => worst(a) - worst(b));
  return chart({ title, yName: unit, xName: "seconds", series });
}

function soakSection({ rows }) {
  const soaks = [
    ...groupBy(
      rows.filter((row) => row.soak?.series.length),
      (row) => row.case,
    ),
  ];
  return soaks.length ? section("soak", "Soak", charts(soaks, soakChart)) : null;
}
