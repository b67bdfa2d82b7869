// Each failure with its message, its repeat command and where its wrong elements lie.

// How many of `length` indices fall into a cell, when index i goes to floor(i * cells / length).
function cellRange(cell, cells, length) {
  const first = Math.ceil((cell * length) / cells);
  const size = Math.ceil(((cell + 1) * length) / cells) - first;
  return { first, size, text: size > 1 ? `${first}–${first + size - 1}` : `${first}` };
}

function wrongMap({ name, shape, count, map, wantedFile }) {
  const columns = shape.at(-1) ?? 1;
  const rows = shape.slice(0, -1).reduce((a, b) => a * b, 1);
  // In the array's proportions, unless that would leave a sliver.
  const scale = Math.min(224 / columns, 150 / rows);
  const width = rows === 1 ? 224 : Math.max(48, columns * scale);
  const height = rows === 1 ? 24 : Math.max(48, rows * scale);
  const cells = map.counts.map((wrong, i) => {
    if (!wrong) return null;
    const down = cellRange(Math.floor(i / map.columns), map.rows, rows);
    const across = cellRange(i % map.columns, map.columns, columns);
    const box = {
      x: (across.first / columns) * width,
      y: (down.first / rows) * height,
      width: (across.size / columns) * width,
      height: (down.size / rows) * height,
      // One wrong element among millions must still show.
      opacity: 0.35 + (0.65 * wrong) / (down.size * across.size),
    };
    return svg(
      "rect",
      box,
      svg("title", {}, `rows ${down.text}, columns ${across.text}: ${wrong} wrong`),
    );
  });
  return html(
    "figure.map",
    {},
    svg("svg", { width, height, role: "img", "aria-label": `wrong elements of ${name}` }, cells),
    html("figcaption", {}, `${whole(count)} wrong in ${name} [${shape.join(", ")}]`),
    wantedFile && hint(`wanted: ${wantedFile}`),
  );
}

function failureCard(row) {
  return html(
    "article.failure",
    {},
    html(
      "div",
      {},
      html(
        "h3",
        {},
        caseName(row),
        " ",
        badge("bad", row.reason),
        row.findings.map(({ label }) => [" ", badge("plain", label)]),
      ),
      html("pre", {}, row.message),
      hint(sentence(row.host, row.model, row.uuid)),
      command(row.repeat),
    ),
    row.wrong && html("div", {}, row.wrong.map(wrongMap)),
  );
}

function failuresSection({ rows }) {
  const failures = rows.filter((row) => row.status === "failed");
  const isOld = (row) => row.findings.some(({ change }) => change === "still_failing");
  failures.sort((a, b) => isOld(a) - isOld(b));
  if (!failures.length) return null;
  return section("failures", "Failures", gradually(failures, 10, failureCard, html("div")));
}

function notRunSection({ rows }) {
  const left = rows.filter((row) => row.status === "not_run");
  const causes = [...groupBy(left, (row) => row.message ?? "the run has not reached it")];
  const cells = ([why, all]) => [
    badge("warn", counted(all.length, "case")),
    why,
    [caseName(all[0]), all.length > 1 && ", …"],
  ];
  if (!left.length) return null;
  return section("not-run", "Not run", listing(["How many", "Why", "Which"], causes, cells));
}
