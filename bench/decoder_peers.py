"""decoder_peers.py RECIPE FOLDER: lets one peer quantize the decoder.

Each imports only what it needs, since its start-up counts towards its time and memory.
"""

import json
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import subjects
from peers import feeds, needs_reduced_range

BLOCK = 32
BATCH = 16  # prompts at a time: a GPTQ passes over all of its second moments for each batch
INT4_OPSET = 21


def calibration(folder: Path, batch: int = BATCH) -> list[dict[str, Any]]:
    return list(feeds(subjects.samples(folder, subjects.Part.CALIBRATION), batch))


def gptq_time_file(target: Path) -> Path:
    return target.with_name("gptq_seconds")


@contextmanager
def timing_gptq(target: Path) -> Iterator[None]:
    """Records the call alone, without the start-up and the steps that prepare and save."""
    start = time.perf_counter()
    yield
    gptq_time_file(target).write_text(str(time.perf_counter() - start))


def without_gemm(model: Any) -> Any:
    """GPT-2's layers are Gemm nodes, and most quantizers of blocks take only MatMul."""
    from onnxruntime.quantization.onnx_model import ONNXModel

    ONNXModel(model).replace_gemm_with_matmul()
    return model


def ort_dynamic(folder: Path, target: Path, is_signed: bool = True) -> None:
    from onnxruntime.quantization import QuantType, quantize_dynamic

    quantize_dynamic(
        subjects.original(folder),
        target,
        ["MatMul", "Gemm", "Gather"],
        per_channel=True,
        reduce_range=is_signed and needs_reduced_range(),  # unsigned weights do not saturate
        weight_type=QuantType.QInt8 if is_signed else QuantType.QUInt8,
    )


def ort_blocks(model: Any, **settings: Any) -> Any:
    from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

    quantizer = MatMulNBitsQuantizer(model, block_size=BLOCK, **settings)
    quantizer.process()
    return quantizer.model.model


def ort_w8(folder: Path, target: Path) -> None:
    """Its blocks have 4 bits in a Gather, so the dynamic quantizer does the embeddings."""
    import onnx
    from onnxruntime.quantization import quantize_dynamic

    quantize_dynamic(subjects.original(folder), target, ["Gather"])
    onnx.save(ort_blocks(without_gemm(onnx.load(target)), bits=8), target)


def ort_int4(folder: Path, target: Path, gptq: bool, head_bits: int) -> None:
    import onnx
    from onnxruntime.quantization.matmul_nbits_quantizer import GPTQWeightOnlyQuantConfig

    model = onnx.version_converter.convert_version(onnx.load(subjects.original(folder)), INT4_OPSET)
    model = without_gemm(model)
    if head_bits != 4:
        others = [node.name for node in model.graph.node if "logits" not in node.output]
        model = ort_blocks(model, bits=head_bits, nodes_to_exclude=others)
    if gptq:
        config = GPTQWeightOnlyQuantConfig(calibration(folder), block_size=BLOCK)
        with timing_gptq(target):
            model = ort_blocks(model, algo_config=config)
    onnx.save(ort_blocks(model, op_types_to_quantize=("MatMul", "Gather")), target)


def simplified(folder: Path) -> Any:
    import onnxsim

    return onnxsim.simplify(str(subjects.original(folder)), target_opset_version=INT4_OPSET)[0]


def save_used(model: Any, target: Path) -> None:
    """onnxsim's quantizers leave the float weights in the model, for a later pass to remove."""
    import onnx
    from onnxruntime.quantization.onnx_model import ONNXModel

    ONNXModel(model).clean_initializers()
    onnx.save(model, target)


def onnxsim_rounding(folder: Path, target: Path, function: str) -> None:
    import onnxsim

    save_used(getattr(onnxsim, function)(simplified(folder)), target)


def onnxsim_smoothquant(folder: Path, target: Path) -> None:
    import onnx
    import onnxsim

    smooth = onnxsim.apply_smoothquant(simplified(folder), calibration(folder))
    typed = onnx.shape_inference.infer_shapes(smooth)  # or the smoothed products are skipped
    save_used(onnxsim.quantize_dynamic(typed), target)


def onnxsim_gptq(folder: Path, target: Path) -> None:
    """The faster of its two. It reads one batch, and makes up for errors only if it is asked to."""
    from onnxsim.quark_matmul_nbits import quantize_matmul_nbits

    model, texts = without_gemm(simplified(folder)), calibration(folder, sys.maxsize)
    params = {"GroupSize": BLOCK, "PerChannel": True, "WeightSymmetric": False, "Compensate": True}
    with timing_gptq(target):
        model, _ = quantize_matmul_nbits(
            model, algorithm="GPTQ", gptq_params=params, calibration=texts
        )
    save_used(model, target)


def onnxsim_apply_gptq(folder: Path, target: Path) -> None:
    import onnxsim

    model, texts = simplified(folder), calibration(folder)
    rounded = onnxsim.quantize_weight_only_int4(model)
    with timing_gptq(target):
        model = onnxsim.apply_gptq(model, rounded, texts)
    save_used(onnxsim.workaround_ort_matmul_nbits_axis0_bug(model), target)


def olive_pass(kind: type, model: Any, place: Path, **settings: Any) -> Any:
    from olive.passes.olive_pass import create_pass_from_dict

    return create_pass_from_dict(kind, settings, disable_search=True).run(model, str(place))


def olive_dynamic(folder: Path, target: Path) -> None:
    from olive.model import ONNXModelHandler
    from olive.passes.onnx.quantization import OnnxDynamicQuantization

    olive_pass(
        OnnxDynamicQuantization,
        ONNXModelHandler(subjects.original(folder)),
        target,
        precision="int8",
        per_channel=True,
        reduce_range=needs_reduced_range(),
        op_types_to_quantize=["MatMul", "Gemm", "Gather"],
        quant_preprocess=False,
    )


def with_linear_layers(folder: Path, place: Path) -> Any:
    """Olive quantizes only torch.nn.Linear, and GPT-2 has Conv1D: the same, but transposed."""
    import torch
    from olive.model import HfModelHandler
    from transformers.models.gpt2 import modeling_gpt2

    model = modeling_gpt2.GPT2LMHeadModel.from_pretrained(subjects.checkpoint(folder))
    for layer in model.modules():
        if isinstance(layer, modeling_gpt2.Conv1D):
            layer.weight.data = layer.weight.data.T.contiguous()
    model.save_pretrained(place)

    class Linear(torch.nn.Linear):  # type: ignore[misc]
        def __init__(self, outputs: int, inputs: int) -> None:
            super().__init__(inputs, outputs)

    # For every later load, since each pass reads the last one's files. GPT-2's random start
    # fails on a quantized layer, and the files replace all of it anyway.
    modeling_gpt2.Conv1D = Linear
    modeling_gpt2.GPT2PreTrainedModel._init_weights = lambda *_: None
    return HfModelHandler(str(place), load_kwargs={"attn_implementation": "eager"})


def keep_positions_float(model: Any) -> None:
    """Olive saves the table of positions in float, but would load it as a quantized one."""
    config = Path(model.model_path) / "config.json"
    settings = json.loads(config.read_text())
    settings["quantization_config"]["modules_to_not_convert"] = ["wpe"]
    config.write_text(json.dumps(settings))


def olive_texts(folder: Path) -> dict[str, Any]:
    import torch
    from olive.data.registry import Registry

    batches = [{n: torch.as_tensor(v) for n, v in batch.items()} for batch in calibration(folder)]
    Registry.register_dataset("texts")(lambda **_: batches)
    Registry.register_dataloader("as_they_are")(lambda dataset, **_: [(b, 0) for b in dataset])
    return {
        "name": "texts",
        "load_dataset_config": {"type": "texts"},
        "dataloader_config": {"type": "as_they_are"},
    }


def tie_tables(source: Path, target: Path) -> None:
    """Olive ties only a table that reads the input itself, and GPT-2 has an idle Reshape there."""
    import onnx
    from olive.model import ONNXModelHandler
    from olive.passes.onnx.graph_surgeries import GraphSurgeries

    model = onnx.load(source)
    (lookup,) = (node for node in model.graph.node if node.op_type == "GatherBlockQuantized")
    lookup.input[1] = "input_ids"
    onnx.save(model, source)
    tie = [{"surgeon": "TieWordEmbeddings"}]
    olive_pass(GraphSurgeries, ONNXModelHandler(source), target, surgeries=tie)


def olive_blocks(folder: Path, target: Path, bits: int, head_bits: int, gptq: bool) -> None:
    """Its way for language models: quantize in PyTorch, export, and keep one tied table."""
    import export
    import torch
    from olive.passes.pytorch.gptq import Gptq
    from olive.passes.pytorch.rtn import Rtn

    with tempfile.TemporaryDirectory(dir=target.parent) as name:
        work = Path(name)
        model = with_linear_layers(folder, work / "linear")
        blocks = {"bits": bits, "group_size": BLOCK}
        if gptq:
            texts = olive_texts(folder)
            with timing_gptq(target):
                model = olive_pass(Gptq, model, work / "gptq", data_config=texts, **blocks)
            keep_positions_float(model)
        tables = {table: {"bits": head_bits} for table in ("lm_head", "transformer.wte")}
        model = olive_pass(
            Rtn, model, work / "rtn", lm_head=True, embeds=True, overrides=tables, **blocks
        )
        keep_positions_float(model)
        with torch.no_grad():
            example = calibration(folder, 2)[0]
            export.write_prompt_reader(model.load_model(), example, work / "model.onnx")
        tie_tables(work / "model.onnx", target)


@dataclass(frozen=True)
class Recipe:
    description: str
    quantize: Callable[[Path, Path], None]
    is_default: bool = True  # the others are slow, or repeat another recipe with small changes


RECIPES = {
    "ort-dynamic": Recipe("dynamic int8", ort_dynamic),
    "ort-dynamic-u8": Recipe(
        "dynamic int8, unsigned weights", partial(ort_dynamic, is_signed=False)
    ),
    "ort-w8": Recipe("8-bit weights", ort_w8),
    "ort-int4": Recipe("int4, 8-bit head", partial(ort_int4, gptq=False, head_bits=8)),
    "ort-gptq": Recipe("int4 by GPTQ, 4-bit head", partial(ort_int4, gptq=True, head_bits=4)),
    "ort-gptq-wide": Recipe(
        "int4 by GPTQ, 8-bit head", partial(ort_int4, gptq=True, head_bits=8), False
    ),
    "onnxsim-dynamic": Recipe(
        "dynamic int8", partial(onnxsim_rounding, function="quantize_dynamic")
    ),
    "onnxsim-smooth": Recipe("SmoothQuant, then dynamic int8", onnxsim_smoothquant, False),
    "onnxsim-w8": Recipe(
        "8-bit weights", partial(onnxsim_rounding, function="quantize_weight_only_int8_block")
    ),
    "onnxsim-int4": Recipe(
        "int4, 4-bit head",
        partial(onnxsim_rounding, function="quantize_weight_only_matmul_nbits"),
        False,
    ),
    "onnxsim-gptq": Recipe("int4 by GPTQ, 4-bit head", onnxsim_gptq),
    "onnxsim-apply-gptq": Recipe("int4 by `apply_gptq`, 4-bit head", onnxsim_apply_gptq, False),
    "olive-dynamic": Recipe("dynamic int8", olive_dynamic, False),
    "olive-w8": Recipe("8-bit weights", partial(olive_blocks, bits=8, head_bits=8, gptq=False)),
    "olive-int4": Recipe(
        "int4, 8-bit head", partial(olive_blocks, bits=4, head_bits=8, gptq=False), False
    ),
    "olive-gptq": Recipe(
        "int4 by GPTQ, 4-bit head", partial(olive_blocks, bits=4, head_bits=4, gptq=True)
    ),
    "olive-gptq-wide": Recipe(
        "int4 by GPTQ, 8-bit head", partial(olive_blocks, bits=4, head_bits=8, gptq=True)
    ),
}

if __name__ == "__main__":
    recipe, place = sys.argv[1], Path(sys.argv[2])
    RECIPES[recipe].quantize(place, subjects.result(place, recipe))
