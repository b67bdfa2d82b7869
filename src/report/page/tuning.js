// Each search: its ranking, the best time so far, and the effect of each tuned path.

function progressChart(title, tried) {
  let best = Infinity;
  const points = tried.flatMap((row) => {
    if (row.status === "passed") best = Math.min(best, row.ms ?? Infinity);
    const note = sentence(row.case, row.ms != null && duration(row.ms), statusText(row.status));
    return best < Infinity ? [{ x: row.step + 1, y: best, note }] : [];
  });
  return chart({ title, yName: "best ms so far", xName: "cases tried", series: [{ points }] });
}

function effectChart(title, path, ranked) {
  const numeric = ranked.every((row) => typeof row.sweep[path] === "number");
  const texts = [...new Set(ranked.map((row) => valueText(row.sweep[path])))].sort(byName);
  const points = ranked.map((row) => ({
    x: numeric ? row.sweep[path] : texts.indexOf(valueText(row.sweep[path])),
    y: row.ms,
    note: sentence(row.case, duration(row.ms)),
  }));
  const series = Object.entries({ fastest: least, median }).map(([name, pick]) => ({
    name,
    points: onePerColumn(points, pick).sort((a, b) => a.x - b.x),
  }));
  const categories = numeric ? null : texts;
  const bars = !numeric && texts.length <= 32;
  return chart({ title, yName: "ms", xName: path, series, categories, bars });
}

const rankFigures = [
  ["Speedup", "speedup", ratioText],
  ["Registers", "registers", whole],
  ["Spilled bytes", "spillBytes", whole],
  ["Shared bytes", "sharedBytes", whole],
];

function rankingTable(ranks, rows, hasWinner) {
  const figures = rankFigures.filter(([, key]) => ranks.some(({ row }) => rows[row][key] != null));
  const cells = ([rank, { row: number, ratio, tie }]) => {
    const row = rows[number];
    const mark = hasWinner && !rank ? badge("good", "winner") : tie && badge("plain", "tie");
    return [
      [whole(rank + 1), " ", mark],
      html("span.name", {}, row.case),
      duration(row.ms),
      ratioText(ratio),
      ...figures.map(([, key, text]) => row[key] != null && text(row[key])),
    ];
  };
  const headings = ["Rank", "Case", "Kernel", "To best", ...figures.map(([name]) => name)];
  return listing(headings, [...ranks.entries()], cells);
}

function searchBlock({ name, tried: numbers, ranks, hasWinner }, rows) {
  const tried = numbers.map((number) => rows[number]).sort((a, b) => a.step - b.step);
  const ranked = ranks.map(({ row }) => rows[row]);
  const title = sentence(name, tried[0].where);
  const varies = (path) => new Set(ranked.map((row) => valueText(row.sweep[path]))).size > 1;
  const plots = [
    () => progressChart(title, tried),
    ...Object.keys(ranked[0].sweep)
      .filter(varies)
      .map((path) => () => effectChart(title, path, ranked)),
  ];
  return html(
    "div",
    {},
    hint(`${title}: ${counted(tried.length, "case")} tried`),
    rankingTable(ranks, rows, hasWinner),
    charts(plots, (plot) => plot()),
  );
}

function tuningSection({ searches, rows }) {
  if (!searches.length) return null;
  const block = (search) => searchBlock(search, rows);
  return section("tuning", "Tuning", gradually(searches, 3, block, html("div")));
}
