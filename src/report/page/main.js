function showReport(data) {
  for (const row of data.rows) row.findings = [];
  // With one GPU, "gpu:0" says nothing.
  if (data.rows.every((row) => row.where === "gpu:0")) for (const row of data.rows) row.where = "";
  for (const finding of data.findings) data.rows[finding.row]?.findings.push(finding);
  const table = new CaseTable(data.rows);
  const sections = [
    failuresSection(data),
    notRunSection(data),
    changesSection(data),
    fleetSection(data, (where) => table.showPlace(where)),
    tuningSection(data),
    table.element,
    sweepsSection(data),
    soakSection(data),
    historySection(data),
  ].filter(Boolean);
  const links = sections.map(({ id, firstChild }) =>
    html("a", { href: `#${id}` }, firstChild.textContent),
  );
  // The plain text goes last, so that it stays if anything above throws.
  document
    .getElementById("plain")
    .replaceWith(
      html("main", {}, verdictBanner(data), links.length > 1 && html("nav", {}, links), sections),
    );
}

showReport(JSON.parse(document.getElementById("data").textContent));
