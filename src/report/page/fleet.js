// A node-by-GPU grid, for runs that repeat their cases on several GPUs.

// For each well-timed row, its time as a multiple of the median for its case and model.
function relativeTimes(rows) {
  const timed = rows.filter((row) => row.samples > 1 && row.ms > 0 && row.status !== "failed");
  const ratios = new Map();
  for (const peers of groupBy(timed, (row) => `${row.model}\n${row.case}`).values()) {
    const typical = median(peers.map((row) => row.ms));
    if (peers.length > 1) for (const row of peers) ratios.set(row, row.ms / typical);
  }
  return ratios;
}

function gpuHealth(rows, badGpus) {
  const count = (test) => rows.filter(test).length;
  const flagged = (verdict) => (row) =>
    row.findings.some((found) => findingTone(found) === verdict);
  const states = [
    ["bad", count((row) => row.status === "failed"), "failed"],
    ["warn", count((row) => row.status === "not_run"), "not run"],
    ["bad", count(flagged("bad")), "changed"],
    ["warn", count(flagged("warn")), "slow"],
    ["warn", count((row) => troubles(row).length > 0), "flagged"],
    ["good", count((row) => row.status === "passed"), "passed"],
    ["plain", rows.length, "unverified"],
  ];
  const [tone, number, word] = states.find((state) => state[1] > 0);
  if (tone !== "bad" && word !== "slow" && rows.some((row) => badGpus.has(row.uuid)))
    return { tone: "bad", text: "GPU failed" };
  return { tone, text: `${whole(number)} ${word}` };
}

function gpuTile(rows, ratios, badGpus, showPlace) {
  const { tone, text } = gpuHealth(rows, badGpus);
  const device = rows.find((row) => row.model) ?? {};
  const times = rows.map((row) => ratios.get(row)).filter(Boolean);
  const heat = greatest(rows.map((row) => row.telemetry?.temperature_c ?? 0));
  const attributes = {
    title: sentence(device.model, device.uuid),
    click: () => showPlace(rows[0].where),
  };
  return html(
    `button.tile.${tone}`,
    attributes,
    html("b", {}, text),
    html(
      "span",
      {},
      sentence(times.length && percentChange(greatest(times)), heat && `${heat} °C`),
    ),
    html("span", {}, device.model?.replace(/^NVIDIA /, "") ?? "no report"),
  );
}

function fleetSection({ rows, run }, showPlace) {
  const placed = rows.filter((row) => row.where);
  if (!placed.some((row) => row.node || row.slot > 0)) return null;
  const ratios = relativeTimes(placed);
  const judged = (run.health ?? []).flatMap((node) => node.gpus).filter((gpu) => gpu.uuid);
  const badGpus = new Set(judged.filter((gpu) => gpu.verdict === "failed").map((gpu) => gpu.uuid));
  const slots = Array.from({ length: greatest(placed.map((row) => row.slot)) + 1 }, (_, i) => i);
  const lines = [...groupBy(placed, (row) => row.node ?? "")].map(([node, ofNode]) => {
    const gpus = groupBy(ofNode, (row) => row.slot);
    const hosts = () => [...new Set(ofNode.map((row) => row.host).filter(Boolean))].join(", ");
    return html(
      "tr",
      {},
      html("th", {}, node || hosts()),
      slots.map((slot) =>
        html("td", {}, gpus.has(slot) && gpuTile(gpus.get(slot), ratios, badGpus, showPlace)),
      ),
    );
  });
  const head = html(
    "tr",
    {},
    html("th"),
    slots.map((slot) => html("th", {}, `gpu:${slot}`)),
  );
  return section(
    "fleet",
    "GPUs",
    html("div.grid", {}, html("table", {}, head, lines)),
    hint(
      "The percentage is its worst kernel time against the median GPU of its model. Click a GPU for its cases.",
    ),
  );
}
