// Each search: its ranking, the best time so far, and the effect of each tuned path.

// By the times that the search went by, which the finals may have corrected.
function progressChart(title, tried) {
  let best = Infinity;
  const points = tried.flatMap((row) => {
    if (row.status === "passed") best = Math.min(best, row.searchMs ?? Infinity);
    const note = sentence(row.case, row.searchMs ? duration(row.searchMs) : statusText(row.status));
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

function rankingTable(ranks, rows, hasWinner) {
  const figure = (value, text) => (value == null ? "" : text(value));
  const cells = ([{ row: number, ratio, tie }, rank]) => {
    const row = rows[number];
    return [
      [whole(rank + 1), " ", hasWinner && !rank && badge("good", "winner"), tie && badge("plain", "tie")],
      html("span.name", {}, row.case),
      duration(row.ms),
      ratioText(ratio),
      figure(row.speedup, ratioText),
      figure(row.registers, whole),
      figure(row.spillBytes, whole),
      figure(row.sharedBytes, whole),
    ];
  };
  return listing(
    ["Rank", "Case", "Kernel", "To best", "Speedup", "Registers", "Spilled bytes", "Shared bytes"],
    ranks.map((entry, rank) => [entry, rank]),
    cells,
  );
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
