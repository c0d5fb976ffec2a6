/* hone quantize */
#include "cli.h"

static hone_status run_quantize(cli_call *call, hone_error *err)
{
    const char *path;
    HN_TRY(cli_open_model(call, err));
    HN_TRY(cli_output_path(call, "_qdq.onnx", &path, err));
    HN_TRY(hone_quantize(call->model, call->options, &call->result, err));
    return hone_result_passed(call->result) ? hone_model_save(call->model, path, call->options, err)
                                            : HONE_OK;
}

const cli_command cli_quantize = {
    .name = "quantize",
    .summary = "Lower a model's precision to int8, int16, fp16 or int4",
    .usage = "MODEL [-o FILE] [FLAGS]",
    .description =
        "Cleans a model up, calibrates, quantizes, and measures how close it stays to "
        "the original on samples that calibration did not see. If you set a limit, it keeps as few "
        "layers in float as the limit needs, or exits 1. The recipe's defaults "
        "follow --ep; accuracy is checked on that provider if it runs here, and else on the CPU.",
    .examples = "  hone quantize model.onnx --input-data samples.npz -o small.onnx\n"
                "  hone quantize model.onnx --precision dynamic --max-kl 0.002\n"
                "  hone quantize model.onnx --precision w8a16 --ep qnn --input-data samples.npz\n"
                "  hone quantize model.onnx --precision int4 --exclude-nodes /head/Gemm\n",
    .stages = HN_QUANTIZE,
    .writes_model = true,
    .run = run_quantize,
};
