"""The manual's commands work as they are written, and its links lead somewhere."""

import json
import os
import re

import numpy as np
import pytest
from PIL import Image
from support import BUILD, ROOT, execute, normal, parse, save, session
from support.decoders import tiny_decoder

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]
CLASSIFIER = """g (float[batch, 3, 16, 16] image) => (float[batch, 3] logits) {
    c = Conv (image, filters)
    r = Relu (c)
    p = GlobalAveragePool (r)
    features = Flatten (p)
    m = MatMul (features, weights)
    logits = Add (m, bias)
}"""


def commands(page):
    """Not those of a block that sets something up, or needs a provider that is not here."""
    for block in re.findall(r"^ *```sh\n(.*?)^ *```", page.read_text(), re.S | re.M):
        lines = [line.strip() for line in block.replace("\\\n", " ").splitlines()]
        if all(re.match(r"((build/)?hone|cmp) ", line) for line in lines):
            yield from (line for line in lines if "--ep openvino" not in line)


def lay_out_files(folder):
    """All that the manual speaks of as the reader's own."""
    weights = {"filters": normal(8, 3, 3, 3), "weights": normal(8, 3), "bias": normal(3)}
    model = parse(CLASSIFIER, **weights)
    (folder / "models").mkdir()
    for name in ("model", "small", "resnet", "resnet-50", "models/a"):
        save(model, folder / f"{name}.onnx")
    execute(BUILD / "hone", "optimize", folder / "model.onnx", "--level", "none")
    for seed, name in enumerate(["samples", "test", "labelled", "day", "night"]):
        image = normal(16, 3, 16, 16, seed=seed) + normal(16, 3, 1, 1, seed=seed, scale=3)
        labels = [session(model).run(None, {"image": one[None]})[0].argmax() for one in image]
        np.savez(folder / name, image=image, labels=labels)
    for name in ("palace.jpg", "val/cat/1.png", "val/dog/1.png", "val/eel/1.png"):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (24, 20), "teal").save(folder / name)
    (folder / "config.json").write_text(json.dumps({"id2label": dict(enumerate("abc"))}))
    save(tiny_decoder(), folder / "decoder.onnx")
    np.savez(folder / "tokens", input_ids=np.arange(96).reshape(8, 12))
    (folder / "build").symlink_to(BUILD)


@pytest.mark.parametrize("page", [p for p in PAGES if any(commands(p))], ids=lambda p: p.name)
@pytest.mark.posix("sh")
def test_commands_run(tmp_path, page):
    lay_out_files(tmp_path)
    environment = os.environ | {"PATH": f"{BUILD}{os.pathsep}{os.environ['PATH']}"}
    for command in commands(page):
        execute("sh", "-c", command, cwd=tmp_path, env=environment)


def anchors(page):
    titles = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def test_links_lead_somewhere():
    broken = []
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert not broken
