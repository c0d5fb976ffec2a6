"""`hone report`, and its page in a real browser."""

import csv
import re

import numpy as np
import pytest
from PIL import Image
from support import ON_WINDOWS, hone, hone_json, normal, parse, save
from support.browser import chromium

NAMES = ["</script><script>window.ran=1</script>", "=1+1", "\x1b[31m\"'><img src=x>"]
SHOWN = [name.replace("\x1b", "\\x1b") for name in NAMES]
QUICK = ["--iterations", 6, "--warmup", 1, "--threads", 1]
CHARTS = [
    "Nodes by operator",
    "Weights by operator",
    "Nodes at each optimization level",
    "Time of a run",
    "Time to start",
    "Median latency by batch size",
    "Samples a second by batch size",
    "Time in a run, by operator",
    "Relative error of each value",
]
# For each chart: its marks as they are laid out, and whether all its text is inside it.
DRAWN = """Object.fromEntries([...document.querySelectorAll("figure")].map((figure) => {
    const frame = figure.querySelector("svg").getBoundingClientRect();
    const boxes = (of) => [...figure.querySelectorAll(of)].map((e) => e.getBoundingClientRect());
    const fits = (box) => box.left >= frame.left - 1 && box.right <= frame.right + 1 &&
        box.top >= frame.top - 1 && box.bottom <= frame.bottom + 1;
    return [figure.querySelector("figcaption").textContent,
        {marks: boxes(".mark").map((box) => box.toJSON()), fits: boxes("text, .mark").every(fits)}];
}))"""


def network(error=0.0, padding="Identity", batch="N"):
    """Its nodes and inner values have names that a page, a spreadsheet or a terminal would obey."""
    text = f"""g (float[{batch},16] x) => (float[{batch},8] y) {{
        a = MatMul(x, w)  b = Tanh(a)  c = MatMul(b, v)  d = {padding}(c)  y = Identity(d) }}"""
    model = parse(
        text, w=normal(16, 16, scale=0.2), v=normal(16, 8) + error * normal(16, 8, seed=1)
    )
    renamed = dict(zip("abc", NAMES, strict=True))
    for node in model.graph.node:
        node.name = renamed.get(node.output[0], "")
        for names in (node.input, node.output):
            names[:] = [renamed.get(name, name) for name in names]
    return model


MARKUP = "&amp;.onnx" if ON_WINDOWS else "<b>.onnx"


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    return save(network(0.01), folder / MARKUP), save(network(), folder / "before.onnx")


@pytest.fixture(scope="module")
def report(pair):
    page = pair[0].with_name("page.html")
    flags = ["--reference", pair[1], "-o", page, "--batch-size", "1,3,5", *QUICK]
    return page, hone_json("report", pair[0], *flags)


def check_drawing(browser, page, width):
    charts = browser.evaluate(DRAWN)
    assert list(charts) == CHARTS
    assert all(chart["marks"] and chart["fits"] for chart in charts.values())
    # Identity and MatMul twice each and Tanh once, for both models.
    widths = np.array([mark["width"] for mark in charts["Nodes by operator"]["marks"]])
    assert widths / widths[-1] == pytest.approx([2, 2, 2, 2, 1, 1], rel=0.01) and widths[-1] > 40
    assert len(charts["Median latency by batch size"]["marks"]) == 6
    heights = [-mark["y"] for mark in charts["Relative error of each value"]["marks"]]
    assert heights[0] == heights[1] < heights[2]
    assert browser.evaluate("document.documentElement.scrollWidth") <= width
    assert not browser.seen("Runtime.exceptionThrown") and not browser.seen("Log.entryAdded")
    asked = {event["request"]["url"] for event in browser.seen("Network.requestWillBeSent")}
    assert {url for url in asked if not url.startswith("data:")} == {page.as_uri()}


def check_names(browser):
    assert browser.evaluate("[window.ran, document.scripts.length, document.images.length]") == [
        None,
        1,
        0,
    ]
    for section in ("per_layer", "operator_time"):
        cells = f"[...document.querySelectorAll('#{section} tbody th')].map((e) => e.textContent)"
        assert set(SHOWN) <= set(browser.evaluate(cells))
    assert MARKUP in browser.evaluate("document.querySelector('#verdict').innerText")


def check_picture(browser, folder, background, ink):
    saved = browser.download("document.querySelector('figure button').click()", folder)
    with Image.open(saved) as picture:
        assert (saved.name, picture.format) == ("nodes-by-operator.png", "PNG")
        pixels = np.asarray(picture.convert("RGB"))
    assert tuple(pixels[0, 0]) == background and (pixels == ink).all(axis=-1).mean() > 0.05


def test_the_page_in_a_browser(report, tmp_path):
    """One test, so that the browser starts once however the tests are spread over processes."""
    page = report[0]
    with chromium(tmp_path / "profile") as browser:
        browser.open(page, 1100, "light")
        check_drawing(browser, page, 1100)
        check_names(browser)
        assert "Passed" in browser.evaluate("document.querySelector('main > *').innerText")
        check_picture(browser, tmp_path / "light", (255, 255, 255), (0x21, 0x60, 0xD3))
        browser.open(page, 360, "dark")
        check_drawing(browser, page, 360)
        check_picture(browser, tmp_path / "dark", (0x18, 0x1E, 0x26), (0x6A, 0xA5, 0xFF))


def test_the_document_holds_every_part(report):
    page, found = report
    assert found["passed"] and found["not_measured"] == {}
    assert [row["batch_size"] for row in found["batches"]] == [1, 3, 5]
    levels = {level["level"]: level["reference"]["nodes"] for level in found["levels"]}
    assert list(levels) == ["none", "basic", "extended", "all"]
    assert levels["none"] == 5 and levels["all"] < 5
    assert found["per_layer"]["first_different"] == NAMES[2]
    assert {"MatMul", "Tanh"} <= {entry["op"] for entry in found["operator_time"]["model"]}
    assert found["speed"]["model"]["iterations"] == 6
    assert not re.search(r"[\x00-\x09\x0b-\x1f]", page.read_text(encoding="utf-8"))


def test_names_stay_text_in_the_terminal_and_csv(pair, tmp_path):
    plain = save(parse("g (float[N,16] x) => (float[N,16] y) { y = Relu(x) }"), tmp_path / "p.onnx")
    table = tmp_path / "nodes.csv"
    for words, status in [
        (["inspect", pair[0], "--nodes", "--shapes"], 0),
        (["inspect", pair[0], "--diff", plain], 1),
        (["perf", pair[0], "--op-tracing", "--csv", table, *QUICK], 0),
    ]:
        done = hone(*words, status=status)
        assert "\x1b" not in done.stdout + done.stderr and "\\x1b[31m" in done.stdout
    assert "\x1b" not in hone("inspect", pair[0], "--text").stdout
    with table.open(newline="", encoding="utf-8") as file:
        cells = {cell for row in csv.reader(file) for cell in row}
    assert {SHOWN[0], "'=1+1", SHOWN[2]} <= cells


def test_outputs_beyond_the_budget_fail(pair, tmp_path):
    model = save(network(padding="Neg"), tmp_path / "m.onnx")
    done = hone("report", "m.onnx", "--reference", pair[1], *QUICK, status=1, cwd=model.parent)
    assert "differ beyond the budget" in done.stdout
    page = (tmp_path / "m_report.html").read_text(encoding="utf-8")
    assert ">Failed<" in page and "beyond the budget of a cosine is &#39;d&#39;" in page


def test_a_part_that_cannot_be_measured_says_why(tmp_path):
    model = save(network(batch=2), tmp_path / "m.onnx")
    found = hone_json("report", model, *QUICK)
    reasons = found["not_measured"]
    assert set(reasons) == {"comparison", "per_layer", "batches"} and found["passed"]
    assert "--reference" in reasons["per_layer"] and "batch" in reasons["batches"]
    page = (tmp_path / "m_report.html").read_text(encoding="utf-8")
    assert page.count("Not measured: ") == 2 and "Time in a run, by operator" in page
    shown = hone("report", model, *QUICK).stdout
    assert "Outputs, Error by layer: it takes" in shown and "--batch-size" not in shown


def test_a_model_that_does_not_run_is_still_described(pair, tmp_path):
    model = network()
    model.graph.node[1].op_type = "Unheard"
    found = hone_json("report", save(model, tmp_path / "m.onnx"), "--reference", pair[1], status=1)
    assert len(found["not_measured"]) == 6
    assert all("Unheard" in reason for reason in found["not_measured"].values())
    page = (tmp_path / "m_report.html").read_text(encoding="utf-8")
    assert "could not be compared" in page and "Nodes by operator" in page


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--input-data", "absent.npz"], "absent.npz"),
        (["--ort-lib", "absent.so"], "absent.so"),
        (["--dim", "M=2"], "'M'"),
        (["--min-cosine", "0.9"], "--reference"),
        (["--samples", "3"], "--reference"),
        (["-o", "m.onnx"], "overwrite"),
        (["-o", "m.json"], "--json"),
    ],
)
def test_bad_usage_writes_no_page(tmp_path, flags, cause):
    model = save(network(), tmp_path / "m.onnx")
    assert cause in hone("report", "m.onnx", *flags, status=2, cwd=tmp_path).stderr
    assert list(tmp_path.iterdir()) == [model]
