// The table of all results. Only one page of it is ever in the document.

const pageSize = 25;
const statusOrder = ["failed", "not_run", "unverified", "passed", "skipped"];
const statusText = (status) => status.replace("_", " ");
const byName = new Intl.Collator("en", { numeric: true }).compare;

const caseColumns = [
  { name: "Case", value: (row) => row.case, cell: (row) => html("span.name", {}, row.case) },
  {
    name: "Where",
    value: (row) => row.where || null,
    cell: (row) => html("span.where", {}, row.where),
  },
  {
    name: "Status",
    value: (row) => statusOrder.indexOf(row.status),
    cell: (row) => [
      badge(toneOf(row.status), row.status === "failed" ? row.reason : statusText(row.status)),
      row.status === "failed" || row.status === "not_run"
        ? null
        : row.findings.map((finding) => [" ", badge(findingTone(finding), finding.label)]),
      healthWarnings(row).map(([label]) => [" ", badge("plain", label)]),
      row.warnings && [" ", badge("warn", "warning")],
    ],
  },
  { name: "Margin", value: (row) => row.margin, cell: (row) => row.marginText },
  { name: "Kernel", numeric: true, value: (row) => row.ms, cell: (row) => duration(row.ms) },
  {
    name: "Against baseline",
    numeric: true,
    value: (row) => (row.baselineMs ? row.ms / row.baselineMs : null),
    cell: (row) => percentChange(row.ms / row.baselineMs),
  },
  {
    name: "Speedup",
    numeric: true,
    value: (row) => row.speedup,
    cell: (row) => ratioText(row.speedup),
  },
  {
    name: "Spread",
    numeric: true,
    value: (row) => row.spread,
    cell: (row) => `${(row.spread * 100).toFixed(1)}%`,
  },
  { name: "GB/s", numeric: true, value: (row) => row.gbs, cell: (row) => precise(row.gbs) },
  {
    name: "TFLOP/s",
    numeric: true,
    value: (row) => row.tflops,
    cell: (row) => precise(row.tflops),
  },
];

const metricColumn = (name) => ({
  name,
  numeric: true,
  value: (row) => metricOf(row, name),
  cell: (row) => String(metricOf(row, name)),
});

function caseDetails(row) {
  const facts = [
    ["Message", row.message],
    ...(row.warnings ?? []).map((text) => ["Warning", text]),
    ["Device", sentence(row.host, row.model, row.uuid, row.telemetry && gpuState(row.telemetry))],
    ["Launch", !["not_run", "skipped"].includes(row.status) && row.launch],
    ["Checked", row.checked && `${counted(row.checked, "element")} (${row.verify})`],
    [
      "Timing",
      row.samples && sentence(counted(row.samples, "sample"), row.cache && `${row.cache} cache`),
    ],
    [
      "Soak",
      row.soak && `${whole(row.soak.launches)} launches in ${duration(row.soak.seconds * 1000)}`,
    ],
    ...row.findings.filter(() => !row.message).map(({ label, detail }) => [label, detail]),
  ];
  const lines = facts.map(([name, text]) => text && [html("dt", {}, name), html("dd", {}, text)]);
  return [html("dl", {}, lines), command(row.repeat)];
}

class CaseTable {
  constructor(rows) {
    this.rows = rows;
    this.columns = caseColumns.filter(({ value }) => rows.some((row) => value(row) != null));
    this.columns.push(...metricNames(rows).map(metricColumn));
    for (const row of rows) {
      const labels = [
        ...row.findings.map(({ label }) => label),
        ...healthWarnings(row).map(([label]) => label),
      ];
      const words = [
        row.case,
        row.where,
        row.host,
        row.model,
        row.uuid,
        statusText(row.status),
        row.reason,
        row.warnings && "warning",
      ];
      row.words = [...words, ...labels].join(" ").toLowerCase();
    }
    const choice = (name, values, text) =>
      html(
        "select",
        { "aria-label": name, change: () => this.filter() },
        html("option", { value: "" }, name),
        values.map((value) => html("option", { value }, text(value))),
      );
    const places = [...new Set(rows.map((row) => row.where).filter(Boolean))];
    this.search = html("input", {
      type: "search",
      placeholder: "Filter cases",
      input: () => this.filter(),
    });
    this.status = choice("Any status", statusOrder, statusText);
    this.place = choice("Any GPU", places, String);
    this.place.hidden = places.length < 2;
    this.range = html("span.range");
    this.previous = html("button", { click: () => this.show(this.first - pageSize) }, "Previous");
    this.next = html("button", { click: () => this.show(this.first + pageSize) }, "Next");
    this.headings = this.columns.map((column, i) =>
      html(
        column.numeric ? "th.number" : "th",
        {},
        html("button", { click: () => this.sort(i) }, column.name),
      ),
    );
    this.body = html("tbody");
    this.element = section(
      "cases",
      "Cases",
      html(
        "div.controls",
        {},
        this.search,
        this.status,
        this.place,
        this.range,
        this.previous,
        this.next,
      ),
      html(
        "div.sheet",
        {},
        html("table", {}, html("thead", {}, html("tr", {}, this.headings)), this.body),
      ),
    );
    this.filter();
  }

  sort(position) {
    const sign = this.headings[position].getAttribute("aria-sort") === "ascending" ? -1 : 1;
    for (const heading of this.headings) heading.removeAttribute("aria-sort");
    this.headings[position].setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    const keyed = this.rows.map((row) => [this.columns[position].value(row), row]);
    keyed.sort(([a], [b]) => {
      if (a == null || b == null) return (a == null) - (b == null); // blanks last, either way
      return sign * (typeof a === "string" ? byName(a, b) : a - b);
    });
    this.rows = keyed.map(([, row]) => row);
    this.filter();
  }

  filter() {
    const matches = matcher(this.search.value);
    const [status, place] = [this.status.value, this.place.value];
    this.chosen = this.rows.filter(
      (row) =>
        (!status || row.status === status) && (!place || row.where === place) && matches(row.words),
    );
    this.show(0);
  }

  showPlace(where) {
    [this.search.value, this.status.value, this.place.value] = ["", "", where];
    this.filter();
    this.element.scrollIntoView();
  }

  show(first) {
    this.first = first;
    const page = this.chosen.slice(first, first + pageSize);
    this.body.replaceChildren(...page.map((row) => this.line(row)));
    this.range.textContent = page.length
      ? `${whole(first + 1)}–${whole(first + page.length)} of ${whole(this.chosen.length)}`
      : "No case matches";
    this.previous.disabled = first === 0;
    this.next.disabled = first + pageSize >= this.chosen.length;
    this.previous.hidden = this.next.hidden = this.rows.length <= pageSize;
  }

  line(row) {
    let details;
    const toggle = () => {
      details ??= html(
        "tr.details",
        {},
        html("td", { colspan: this.columns.length }, caseDetails(row)),
      );
      if (details.isConnected) details.remove();
      else line.after(details);
    };
    const keydown = (event) => event.key === "Enter" && toggle();
    const line = html(
      "tr.case",
      { tabindex: 0, click: toggle, keydown },
      this.columns.map(({ numeric, value, cell }) =>
        html(numeric ? "td.number" : "td", {}, value(row) != null && cell(row)),
      ),
    );
    return line;
  }
}
