// Each case's kernel time and metrics from run to run, with a line for each GPU.

// Whatever failed comes first, then whatever has slowed the most. One launch is only noise.
function concern({ points }, wellTimed) {
  const failure = points.findLast(([, , failed]) => failed);
  if (failure) return 1e9 + failure[0];
  const times = points.map(([, ms]) => ms).filter(Boolean);
  return wellTimed && times.length ? times.at(-1) / times[0] : 0;
}

function historySection({ history, rows }) {
  if (!history) return null;
  const { runs, devices } = history;
  const oneDay = runs[0].created.slice(0, 10) === runs.at(-1).created.slice(0, 10);
  const categories = runs.map(({ created }) =>
    oneDay ? created.slice(11, 16) : created.slice(5, 10),
  );
  const wellTimed = new Set(rows.filter((row) => row.samples > 1).map((row) => row.case));
  const ranked = history.series
    .map((line) => ({
      ...line,
      concern: concern(line, wellTimed.has(line.case)),
      words: `${line.case} ${devices[line.device]}`.toLowerCase(),
    }))
    .sort((a, b) => b.concern - a.concern);

  function caseChart([title, lines]) {
    const { metric } = lines[0];
    // While each GPU can have a colour, it keeps its place from chart to chart.
    if (lines.length <= colours) lines.sort((a, b) => a.device - b.device);
    const series = lines.map(({ device, points }) => ({
      name: devices[device],
      points: points.map(([x, y, failed]) => {
        const note = sentence(
          devices[device],
          minuteOf(runs[x].created),
          metric ? `${metric} ${y}` : y && duration(y),
          failed && "failed",
        );
        return { x, y, failed, note };
      }),
    }));
    const yName = metric ?? "kernel ms";
    return chart({ title, yName, xName: "run", series, categories, fromZero: false });
  }

  const holder = html("div");
  function show(query) {
    const matches = matcher(query);
    const cases = [
      ...groupBy(
        ranked.filter((line) => matches(line.words)),
        (line) => sentence(line.case, line.metric),
      ),
    ];
    holder.replaceChildren(cases.length ? charts(cases, caseChart) : hint("No case matches"));
  }
  show("");
  const strip = runs.map((run) =>
    html(
      `span.night.${toneOf(run.verdict)}`,
      { title: sentence(minuteOf(run.created), run.tally, run.folder) },
      { passed: "✓", failed: "✕" }[run.verdict] ?? "…",
    ),
  );
  const search = {
    type: "search",
    placeholder: "Filter by case or GPU",
    input: (event) => show(event.target.value),
  };
  return section(
    "history",
    "History",
    html(
      "div.controls",
      {},
      html("input", search),
      html("span.range", {}, counted(runs.length, "run")),
      html("span.nights", {}, strip),
    ),
    holder,
    hint("Cases that failed (✕) come first, then those that have slowed the most."),
  );
}
