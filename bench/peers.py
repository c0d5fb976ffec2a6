"""peers.py TOOL NAME FOLDER: lets one peer work on one model, with the settings that it documents.

Each imports only what it needs, since its start-up counts towards its time and memory.
"""

import shutil
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import subjects
from subjects import Subject

MATRIX_PRODUCTS = ["MatMul", "Gemm", "Attention", "Gather", "EmbedLayerNormalization"]


def feeds(path: Path, batch: int = 1) -> Iterator[dict[str, Any]]:
    import numpy as np

    arrays = dict(np.load(path))
    for index in range(0, len(next(iter(arrays.values()))), batch):
        yield {name: array[index : index + batch] for name, array in arrays.items()}


def needs_reduced_range() -> bool:
    """As ONNX Runtime advises for x86 without VNNI."""
    flags = Path("/proc/cpuinfo").read_text()
    return "avx2" in flags and "vnni" not in flags


def onnxsim(_: Subject, folder: Path, target: Path) -> None:
    import onnx
    from onnxsim import simplify

    onnx.save(simplify(str(subjects.original(folder)))[0], target)


def onnxslim(_: Subject, folder: Path, target: Path) -> None:
    from onnxslim import slim

    slim(str(subjects.original(folder)), str(target))


def onnxscript(_: Subject, folder: Path, target: Path) -> None:
    import onnx_ir
    from onnxscript.rewriter.ort_fusions import optimize_for_ort

    onnx_ir.save(optimize_for_ort(onnx_ir.load(subjects.original(folder)))[0], target)


def ort_optimizer(subject: Subject, folder: Path, target: Path) -> None:
    source = str(subjects.original(folder))
    if subject.is_cnn:
        import onnxruntime as ort

        options = ort.SessionOptions()
        options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
        options.optimized_model_filepath = str(target)
        ort.InferenceSession(source, options)
    else:
        from onnxruntime.transformers.optimizer import optimize_model

        fused = optimize_model(source, subject.family, subject.heads, subject.width)
        fused.save_model_to_file(str(target))


def calibration_reader(folder: Path) -> Any:
    from types import SimpleNamespace

    samples = feeds(subjects.samples(folder, subjects.Part.CALIBRATION))
    return SimpleNamespace(get_next=lambda: next(samples, None))


def ort_quantizer(subject: Subject, folder: Path, target: Path) -> None:
    """Static for a CNN and dynamic for a transformer, each after its preparation."""
    from onnxruntime import quantization

    prepared = target.with_name("prepared.onnx")
    common = {"per_channel": True, "reduce_range": needs_reduced_range()}
    if subject.is_cnn:
        quantization.quant_pre_process(
            subjects.original(folder), prepared, skip_symbolic_shape=True
        )
        unsigned = quantization.QuantType.QUInt8
        reader = calibration_reader(folder)
        quantization.quantize_static(prepared, target, reader, activation_type=unsigned, **common)
    else:
        ort_optimizer(subject, folder, prepared)
        quantization.quantize_dynamic(
            prepared, target, MATRIX_PRODUCTS, extra_options={"DefaultTensorType": 1}, **common
        )
    prepared.unlink()


def run_olive(subject: Subject, folder: Path, target: Path, last: dict[str, Any] | None) -> None:
    from olive.data.registry import Registry
    from olive.workflows import run

    samples = list(feeds(subjects.samples(folder, subjects.Part.CALIBRATION)))
    Registry.register_dataset("samples")(lambda **_: samples)
    Registry.register_dataloader("one_by_one")(lambda dataset, **_: [(s, 0) for s in dataset])
    passes: dict[str, Any] = {"peephole": {"type": "OnnxPeepholeOptimizer"}}
    if not subject.is_cnn:
        passes["fuse"] = {
            "type": "OrtTransformersOptimization",
            "model_type": subject.family,
            "num_heads": subject.heads,
            "hidden_size": subject.width,
        }
    work = target.with_name("work")
    data = {
        "name": "samples",
        "load_dataset_config": {"type": "samples"},
        "dataloader_config": {"type": "one_by_one"},
    }
    run(
        {
            "input_model": {"type": "ONNXModel", "model_path": str(subjects.original(folder))},
            "data_configs": [data],
            "passes": passes | ({"quantize": last} if last else {}),
            "cache_dir": str(work / "cache"),
            "output_dir": str(work / "out"),
        }
    )
    for made in (work / "out").glob("*.onnx*"):
        made.rename(target if made.suffix == ".onnx" else target.with_name(made.name))
    shutil.rmtree(work)


def olive(subject: Subject, folder: Path, target: Path) -> None:
    run_olive(subject, folder, target, None)


def olive_int8(subject: Subject, folder: Path, target: Path) -> None:
    static = {
        "type": "OnnxStaticQuantization",
        "data_config": "samples",
        "activation_type": "uint8",
    }
    dynamic = {
        "type": "OnnxDynamicQuantization",
        "op_types_to_quantize": MATRIX_PRODUCTS,
        "quant_preprocess": False,
        "extra_options": {"DefaultTensorType": 1},
    }
    common = {"precision": "int8", "per_channel": True, "reduce_range": needs_reduced_range()}
    run_olive(subject, folder, target, {**(static if subject.is_cnn else dynamic), **common})


def openvino_float(_: Subject, folder: Path, target: Path) -> None:
    import openvino

    model = openvino.Core().read_model(subjects.original(folder))
    openvino.save_model(model, target, compress_to_fp16=False)


def openvino_int8(subject: Subject, folder: Path, target: Path) -> None:
    import nncf
    import openvino

    samples = list(feeds(subjects.samples(folder, subjects.Part.CALIBRATION)))
    saturates = nncf.OverflowFix.ENABLE if needs_reduced_range() else None
    model = nncf.quantize(
        openvino.Core().read_model(subjects.original(folder)),
        nncf.Dataset(samples),
        subset_size=len(samples),
        model_type=None if subject.is_cnn else nncf.ModelType.TRANSFORMER,
        advanced_parameters=nncf.AdvancedQuantizationParameters(overflow_fix=saturates),
    )
    openvino.save_model(model, target, compress_to_fp16=False)


def ncnn(_: Subject, folder: Path, target: Path) -> None:
    """By pnnx, which stores the weights as float16. Its Python wrapper would import PyTorch."""
    import subprocess
    from importlib.metadata import distribution

    (sample,) = next(feeds(subjects.samples(folder, subjects.Part.CALIBRATION))).values()
    shape = ",".join(map(str, sample.shape))
    program = str(distribution("pnnx").locate_file("pnnx/pnnx"))
    work = target.with_name("work")  # it writes several more files beside its input
    work.mkdir()
    (work / "model.onnx").symlink_to(subjects.original(folder).resolve())
    subprocess.run([program, "model.onnx", f"inputshape=[{shape}]"], cwd=work, check=True)
    for suffix in (".bin", ".param"):
        (work / f"model.ncnn{suffix}").rename(target.with_suffix(suffix))
    shutil.rmtree(work)


Peer = Callable[[Subject, Path, Path], None]
OPTIMIZERS: dict[str, Peer] = {
    "onnxsim": onnxsim,
    "onnxslim": onnxslim,
    "onnxscript": onnxscript,
    "ORT optimizer": ort_optimizer,
    "Olive": olive,
    "OpenVINO": openvino_float,
    "ncnn": ncnn,  # its packages lack ncnn2table and ncnn2int8, so it has no int8 row
}
QUANTIZERS: dict[str, Peer] = {
    "ORT int8": ort_quantizer,
    "Olive int8": olive_int8,
    "OpenVINO int8": openvino_int8,
}
FOR_CNNS_ONLY = {"ncnn"}

if __name__ == "__main__":
    tool, name, place = sys.argv[1:]
    peer = (OPTIMIZERS | QUANTIZERS)[tool]
    peer(subjects.SUBJECTS[name], Path(place), subjects.result(Path(place), tool))
