// The top of the page, and what changed since the baseline.

function devicesText(run) {
  const models = [...groupBy(run.devices, (device) => device.name)];
  const hosts = new Set(run.devices.map((device) => device.host));
  const names = models.map(([name, all]) => (all.length > 1 ? `${all.length} × ${name}` : name));
  if (!names.length) return "";
  return `${names.join(", ")} on ${hosts.size > 1 ? counted(hosts.size, "node") : [...hosts][0]}`;
}

// One line for each cause, of the node or of a GPU.
function nodeLines({ node, causes, gpus }) {
  const line = (where, { verdict, message, action }) =>
    html("p", {}, html("b", {}, `${where} ${verdict}`), `: ${message}. Action: ${action}.`);
  return [
    ...causes.map((cause) => line(node, cause)),
    ...gpus.flatMap((gpu) => gpu.causes.map((cause) => line(`${node} ${gpu.uuid ?? gpu.index}`, cause))),
  ];
}

function verdictBanner({ verdict, run, comparison }) {
  const took = run.ended && duration(new Date(run.ended) - new Date(run.started));
  const drivers = [...new Set(run.devices.map((device) => device.driver).filter(Boolean))];
  // Cases may pass on a GPU that has failed, and that must not look green.
  const hasBadNode = (run.health ?? []).some((node) => node.verdict === "failed");
  return html(
    `header.${toneOf(hasBadNode ? "failed" : verdict)}`,
    {},
    html("h1", {}, html("span.verdict", {}, verdict), " ", run.name,
      hasBadNode && verdict !== "failed" && ", but a GPU or its node has failed"),
    html("p.tally", {}, run.tally, run.state !== "finished" && ` (the run is ${run.state})`),
    comparison && html("p.tally", {}, `Against the baseline: ${comparison.tally}`),
    (run.health ?? []).flatMap(nodeLines),
    [run.message, ...run.notes].map((note) => note && html("p", {}, note)),
    hint(
      sentence(
        minuteOf(run.created),
        took,
        devicesText(run),
        drivers.length && `driver ${drivers.join(", ")}`,
        `gridrun ${run.version} (${run.commit})`,
      ),
    ),
    hint(`Run: ${run.folder}`),
  );
}

function healthWarnings({ telemetry }) {
  if (!telemetry) return [];
  const { throttled, throttle_reasons, new_ecc_corrected, new_ecc_uncorrected } = telemetry;
  return [
    new_ecc_uncorrected && ["ECC errors", counted(new_ecc_uncorrected, "new uncorrected error")],
    new_ecc_corrected && ["ECC errors", counted(new_ecc_corrected, "new corrected error")],
    throttled && ["throttled", sentence(throttle_reasons?.join(", "), gpuState(telemetry))],
  ].filter(Boolean);
}

// A healthy GPU meets its power cap under load: the table marks that, and it is no news.
function troubles(row) {
  const onlyCapped = row.telemetry?.throttle_reasons?.every((reason) => reason === "power cap");
  return healthWarnings(row).filter(([label]) => label !== "throttled" || !onlyCapped);
}

function gpuState({ sm_clock_mhz: clock, temperature_c: heat, power_w: power }) {
  return sentence(clock && `${clock} MHz`, heat && `${heat} °C`, power && `${whole(power)} W`);
}

function findingTone({ change, verdict }) {
  if (verdict !== "passed") return toneOf(verdict);
  return { fixed: "good", faster: "good", slow_gpu: "warn" }[change] ?? "plain";
}

function changesSection({ rows, findings, comparison }) {
  // Failures and cases that did not run have their own sections.
  const entries = findings
    .filter(({ row }) => row == null || !["failed", "not_run"].includes(rows[row].status))
    .map((finding) => ({ ...finding, tone: findingTone(finding) }));
  for (const row of rows) {
    for (const [label, detail] of troubles(row))
      entries.push({ ...row, label, detail, tone: "warn" });
    for (const detail of row.warnings ?? [])
      entries.push({ ...row, label: "warning", detail, tone: "warn" });
  }
  if (!entries.length && !comparison) return null;
  const weight = ({ tone }) => ["bad", "warn", "good", "plain"].indexOf(tone);
  entries.sort((a, b) => weight(a) - weight(b));
  const cells = (entry) => [badge(entry.tone, entry.label), caseName(entry), entry.detail];
  return section(
    "changes",
    comparison ? "Changes" : "Warnings",
    entries.length > 0 && listing(["What", "Case", "Detail"], entries, cells),
    comparison && [
      comparison.environment.map(({ what, before, now }) =>
        html("p", {}, html("b", {}, what), ` changed: ${before ?? "none"} → ${now ?? "none"}`),
      ),
      hint(sentence(`Baseline: ${comparison.baseline}`, comparison.speed)),
    ],
  );
}

function caseName(entry) {
  return [
    html("span.name", {}, entry.case),
    entry.where && [" ", html("span.where", {}, entry.where)],
  ];
}
