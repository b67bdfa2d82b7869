"""report --html, as a browser shows it."""

import json

import pytest
from browser import PROGRAM, Browser
from edited_runs import EditedRuns, Gpu, failed, only, timed

pytestmark = pytest.mark.skipif(not PROGRAM, reason="no Chromium")

JOBS = """
name: night
jobs:
  - {name: sum, op: add, shape: [64, 128]}
  - {name: sizes, op: add, sweep: {shape: [100, 1000, 10000], dtype: [f32, f64]}}
"""
FLEET = {"n1": [Gpu("GPU-a"), Gpu("GPU-b")], "n2": [Gpu("GPU-c"), Gpu("GPU-d")]}
NAMES = "#cases .case td:first-child"


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    browser = Browser(tmp_path_factory.mktemp("profile"))
    yield browser
    browser.close()


@pytest.fixture
def show(gridrun, browser):
    def show(*arguments):
        gridrun("report", *arguments, "--html", "page.html")
        browser.open(gridrun.folder / "page.html")
        return browser

    return show


@pytest.fixture
def runs(gridrun):
    return EditedRuns(gridrun, JOBS)


def test_a_real_run_needs_nothing_but_the_file(gridrun, show, device):
    gridrun.run(JOBS, "--out", "a", device=device)
    page = show("a")
    assert page.texts("h1") == ["passed night"]
    assert page.texts("h2") == ["Cases", "Sweeps"]
    assert len(page.texts(NAMES)) == 7
    requests = [sent["request"]["url"] for sent in page.seen("Network.requestWillBeSent")]
    assert requests == [(gridrun.folder / "page.html").as_uri()]


def test_failures_come_first_with_message_command_and_map(runs, show):
    def last_rows_wrong(result):
        failed(result, message="256 elements are wrong")
        counts = [0] * (31 * 32) + [8] * 32
        cells = {"rows": 32, "columns": 32, "counts": counts}
        result["outputs"]["c"]["wrong"] = {"count": 256, "first": [], "map": cells}

    page = show(runs.make("a", only("sum", last_rows_wrong)))
    assert page.texts("h1") == ["failed night"]
    assert page.texts("h2")[0] == "Failures"
    assert page.texts(".failure pre") == ["256 elements are wrong"]
    assert page.texts(".failure code") == ["gridrun reproduce a --only sum"]
    assert page.texts(".map rect") == [
        f"rows 62–63, columns {first}–{first + 3}: 8 wrong" for first in range(0, 128, 4)
    ]


def test_an_unfinished_run_does_not_look_passed(runs, show):
    page = show(runs.make("a", only("sum", dict.clear)))
    assert page.texts("h1") == ["incomplete night"]
    assert page.texts("#not-run .name") == ["sum"]


def test_the_verdict_includes_the_comparison(runs, show):
    runs.make("a")
    runs.make("b", only("sum", lambda result: timed(result, 1.2)))
    page = show("b", "--baseline", "a", "--slower", "5%")
    assert page.texts("h1") == ["slower night"]
    assert page.texts("#changes td") == ["slower", "sum", "+20.0%: 1.2 ms against 1 ms"]
    assert "+20.0%" in page.texts("#cases .case:first-child td")


def test_the_table_sorts_filters_and_opens(runs, show):
    def by_index(result):
        timed(result, [9, 10, 0.5, 100, 2, 3, 4][result["index"]])

    page = show(runs.make("a", by_index, only("sum", failed)))
    kernel_times = "#cases .case td:nth-child(4)"
    rising = [f"{ms:#.4g} ms" for ms in (0.5, 2, 3, 4, 9, 10, 100)]
    page.click("#cases th button", "Kernel")
    assert page.texts(kernel_times) == rising
    page.click("#cases th button", "Kernel")
    assert page.texts(kernel_times) == rising[::-1]
    page.enter("#cases input", "F64 shape=1000")
    assert page.texts(NAMES) == ["sizes[shape=10000,dtype=f64]", "sizes[shape=1000,dtype=f64]"]
    page.enter("#cases input", "")
    page.enter("select[aria-label='Any status']", "failed")
    assert page.texts(NAMES) == ["sum"]
    page.click(".case")
    assert "8,192 elements (full)" in page.texts(".details dd")


def test_a_plot_for_each_swept_value(runs, show):
    def by_size(result):
        timed(result, 3000 / result["sweep"].get("shape", 1))

    page = show(runs.make("a", by_size))
    assert page.texts("#sweeps figcaption span") == ["GB/s by shape (log scale)", "GB/s by dtype"]
    assert page.texts("#sweeps .chart:first-child .key") == ["dtype=f32", "dtype=f64"]
    dots = page.each("#sweeps .colour0 circle", "[node.cx.baseVal.value, node.cy.baseVal.value]")
    (x0, y0), (x1, y1), (x2, y2) = dots
    assert x1 - x0 == pytest.approx(x2 - x1, rel=1e-3)
    assert (y0 - y2) / (y0 - y1) == pytest.approx((10000 - 100) / (1000 - 100), rel=1e-3)
    assert len(page.texts("#sweeps rect")) == 6


def test_a_soak_is_plotted_and_gpu_trouble_is_named(gridrun, show):
    def troubled(result):
        result["telemetry"] = {
            "throttled": True,
            "throttle_reasons": ["thermal"],
            "temperature_c": 88,
            "new_ecc_corrected": 2,
        }

    runs = EditedRuns(gridrun, "jobs: [{op: add, shape: 100, soak: 0.01}]")
    page = show(runs.make("a", troubled))
    assert page.texts("#soak figcaption span") == ["GB/s by seconds"]
    assert len(page.texts("#soak circle")) == 1
    assert page.texts("#changes td:last-child") == ["2 new corrected errors", "thermal · 88 °C"]


def test_the_power_cap_is_marked_and_is_no_warning(runs, show):
    capped = {"throttled": True, "throttle_reasons": ["power cap"]}
    page = show(runs.make("a", only("sum", lambda result: result.update(telemetry=capped))))
    assert page.texts("h2") == ["Cases", "Sweeps"]
    assert page.texts(".case:first-child .badge") == ["passed", "throttled"]


def test_the_fleet_grid_points_at_the_bad_gpus(runs, show):
    edits = only("GPU-b", failed), only("GPU-c", lambda result: timed(result, 1.3))
    page = show(runs.make("a", *edits, nodes={**FLEET, "n3": []}))
    grid = page.each(
        "#fleet tr", "[...node.cells].map((c) => (c.querySelector('b') ?? c).innerText)"
    )
    assert grid == [
        ["", "gpu:0", "gpu:1"],
        ["n1", "7 passed", "7 failed"],
        ["n2", "7 slow", "7 passed"],
        ["n3", "7 not run", ""],
    ]
    page.click(".tile", "+30.0%")
    assert page.texts("#cases .where") == ["n2 gpu:0"] * 7


def test_history_has_a_line_for_each_gpu_and_the_newest_run_decides(runs, show):
    def drifted(day):
        def slow_down(result):
            timed(result, day)
            result["code"] = "user"  # a built-in as slow as this would fail the GPU

        return only("GPU-c", only("sum", slow_down))

    runs.make("d1", drifted(1), nodes=FLEET, day=1)
    runs.make("d2", drifted(2), only("GPU-a", only("sum", failed)), nodes=FLEET, day=2)
    runs.make("d3", drifted(3), nodes=FLEET, day=3)
    page = show("d3", "d1", "d2")
    assert page.texts("h1") == ["passed night"]
    assert page.texts(".night") == ["✓", "✕", "✓"]
    first = "#history .chart:first-child"
    assert page.texts(f"{first} b") == ["sum"]
    assert len(page.texts(f"{first} .series")) == 4
    assert page.texts(f"{first} .cross") == [
        "n1 gpu:0 (GPU-a) · 2026-03-02 03:00 UTC · 1.000 ms · failed"
    ]
    page.enter("#history input", "gpu-c")
    assert page.texts(f"{first} circle") == [
        f"n2 gpu:0 (GPU-c) · 2026-03-0{day} 03:00 UTC · {day}.000 ms" for day in (1, 2, 3)
    ]


def test_a_bad_gpu_is_named_at_the_top_and_in_the_grid_though_its_cases_passed(runs, show):
    page = show(runs.damage(runs.make("a", nodes={**FLEET, "n3": []}), "GPU-c", shard=1))
    assert page.texts("h1") == ["failed night"]
    assert page.texts("header p:has(b)") == [
        "n2 GPU-c failed: 2 new uncorrected ECC errors. Action: drain the node and reset the GPU; "
        "replace it if this comes back.",
        "n3 unknown: it never reported. Action: see whether the node is down, drained or busy.",
    ]
    assert page.texts(".tile.good b") == ["7 passed"] * 3
    assert page.texts(".tile.bad b") == ["GPU failed"]


def test_a_run_that_passed_on_a_bad_gpu_is_not_green(runs, show):
    page = show(runs.damage(runs.make("a"), "GPU-0"))
    assert page.texts("header.bad h1") == ["passed night, but a GPU or its node has failed"]


@pytest.mark.parametrize(("nodes", "uuid"), [(FLEET, "GPU-b"), (None, "GPU-0")])
def test_history_marks_the_night_and_the_line_of_a_bad_gpu(runs, show, nodes, uuid):
    nights = [runs.make(f"d{day}", nodes=nodes, day=day) for day in (1, 2, 3)]
    runs.damage("d2", uuid)
    page = show(*nights)
    assert page.texts(".night") == ["✓", "✕", "✓"]
    (cross,) = page.texts("#history .chart:first-child .cross")
    assert f"({uuid}) · 2026-03-02" in cross


def test_names_and_messages_stay_text(gridrun, show):
    name = "</script></title></pre><!--<img src=x> {{data}} &amp; \u2028"
    job = {"name": name, "jobs": [{"name": name, "op": "add", "sweep": {"shape": [1, 2, 3]}}]}
    runs = EditedRuns(gridrun, json.dumps(job))
    runs.make("a", day=1)
    runs.make("b", only(f"{name}[shape=1]", lambda result: failed(result, message=name)), day=2)
    page = show("a", "b", "--baseline", "a")
    assert page.texts("title:not(svg *)") == [f"{name}: failed"]
    assert page.texts(".failure pre") == page.texts("#sweeps b") == [name]
    assert page.texts(NAMES)[0] == f"{name}[shape=1]"
    assert page.texts("img") == []


def test_without_scripts_the_verdict_and_failures_remain(runs, show, browser):
    browser.call("Emulation.setScriptExecutionDisabled", value=True)
    try:
        (text,) = show(runs.make("a", only("sum", failed))).each("body", "node.innerText")
    finally:
        browser.call("Emulation.setScriptExecutionDisabled", value=False)
    assert text.startswith("night: failed")
    assert "again: gridrun reproduce a --only sum" in text


@pytest.mark.unsanitized
def test_ten_thousand_cases_make_a_small_document(gridrun, show):
    sweep = "{shape: {from: 1, to: 100}, seed: {from: 1, to: 100}}"
    runs = EditedRuns(gridrun, f"jobs: [{{op: square, keep: none, sweep: {sweep}}}]")
    page = show(runs.make("a", lambda result: result["index"] % 2 and failed(result)))
    assert page.evaluate("document.querySelectorAll('*').length") < 3000
    assert page.texts("#cases .range") == ["1–25 of 10,000"]
    page.click("#cases button", "Next")
    assert page.texts(NAMES)[0] == "square[shape=1,seed=26]"
    page.enter("#cases input", "shape=100, seed=100")
    assert page.texts(NAMES) == ["square[shape=100,seed=100]"]
    page.click("#failures .more", "4,990 left")
    assert len(page.texts(".failure")) == 20


def test_metrics_are_in_the_table_the_sweeps_and_the_history(gridrun, show):
    job = r"""
    jobs:
      - command: [echo, n]
        sweep: {params.n: [3, 4]}
        metrics: {constructor: '(\d+)'}
      - command: "true"
    """
    for folder in "ab":
        gridrun.run(job, "--out", folder)
    page = show("a", "b")
    assert page.texts("#cases th")[-1] == "constructor"
    assert page.texts("#cases .case td:last-child") == ["3", "4", ""]
    assert "constructor" in page.texts("#sweeps")[0]
    assert "echo[params.n=4]" in page.texts("#history")[0]
    assert "constructor" in page.texts("#history")[0]


def test_a_search_shows_its_ranking_its_progress_and_the_effect_of_each_path(gridrun, show):
    job = """
    jobs:
      - op: add
        shape: 1000
        timing: {samples: 3}
        sweep: {launch.block: [32, 64, 4096], launch.grid: [1, [2, 1]]}
        tune: {}
    """
    gridrun.run(job, "--out", "a")
    winner = gridrun.json("status", "a")["best"][0]["case"]
    page = show("a")
    assert page.texts("h2") == ["Tuning", "Cases"]
    assert page.texts("#tuning tbody .name")[0] == winner
    assert len(page.texts("#tuning tbody tr")) == 4
    assert page.texts("#tuning figcaption span") == [
        "best ms so far by cases tried",
        "ms by launch.block",
        "ms by launch.grid",
    ]
    assert page.texts("#cases .badge").count("skipped") == 2
