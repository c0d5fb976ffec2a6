/* hone quantize */
#include "commands.h"

const cli_flag cli_recipe_flags[] = {
    {"op-types", 0, CLI_OPTION, "A,B", "quantize only these operators"},
    {"exclude-nodes", 0, CLI_OPTION, "A,B", "leave these nodes as they are"},
    {"weight-type", 0, CLI_OPTION, "T", "int8, uint8, int16 or uint16"},
    {"activation-type", 0, CLI_OPTION, "T", "int8, uint8, int16 or uint16"},
    {"per-channel", 0, CLI_TOGGLE, NULL, "a scale for each channel of a weight"},
    {"symmetric", 0, CLI_TOGGLE, NULL, "centre the ranges of activations on zero"},
    {"bias-correction", 0, CLI_TOGGLE, NULL, "cancel the mean error of rounded weights"},
    {"equalization", 0, CLI_TOGGLE, NULL, "even out channels of very different size"},
    {"reduce-range", 0, CLI_OPTION, NULL,
     "keep int8 sums from saturating on x86 without VNNI (automatic on such a machine)"},
    {"block-size", 0, CLI_OPTION, "N", "int4 weights that share a scale (default: 32)"},
    {0},
};

const cli_flag cli_calibration_flags[] = {
    {"samples", 0, CLI_OPTION, "N", "how many samples to use; a quarter is kept for judging"},
    {"labels", 0, CLI_OPTION, "FILE", "to measure accuracy by (default: those of --input-data)"},
    {"method", 0, CLI_OPTION, "NAME", "how ranges are chosen: minmax, entropy or percentile"},
    {"percentile", 0, CLI_OPTION, "P", "the share of values that --method percentile keeps"},
    {"calibration-save", 0, CLI_OPTION, "FILE", "write the statistics"},
    {"calibration-load", 0, CLI_FILES, "FILE...", "merge these statistics, and gather none"},
    {0},
};

static const cli_flag quantize_flags[] = {
    CLI_MODEL_FLAG,
    {"output", 'o', CLI_OWN, "FILE", "the model to write (default: NAME_qdq.onnx)"},
    CLI_OVERWRITE_FLAG,
    {"precision", 'p', CLI_OPTION, "P",
     "calibrated: int8 (the default; also w8a8), w8a16 or int16. Needing no data: dynamic, fp16 "
     "or int4"},
    {"max-accuracy-drop", 0, CLI_OPTION, "P",
     "judge by labels instead: the points of top-1 accuracy that may be lost"},
    {"no-optimize", 0, CLI_OPTION, NULL, "skip the cleanup"},
    {"no-verify", 0, CLI_OPTION, NULL, "skip the comparison, and calibrate on every sample"},
    CLI_REFERENCE_EP_FLAG,
    CLI_EXTERNAL_DATA_FLAG,
    {0},
};

static hone_status run_quantize(cli_call *call, hone_error *err)
{
    const char *path;
    CLI_TRY(cli_open_model(call, err));
    CLI_TRY(cli_output_path(call, "_qdq.onnx", &path, err));
    CLI_TRY(hone_quantize(call->model, call->options, &call->result, err));
    return hone_result_passed(call->result) ? hone_model_save(call->model, path, call->options, err)
                                            : HONE_OK;
}

const cli_command cli_quantize = {
    .name = "quantize",
    .summary = "Lower a model's precision to int8, int16, fp16 or int4",
    .usage = "MODEL [-o FILE] [FLAGS]",
    .description =
        "Cleans a model up, calibrates, quantizes, and measures how close it stays to "
        "the original on samples that calibration did not see. Under a stated limit it keeps the "
        "fewest layers in float that meet it, or exits 1. The recipe's defaults "
        "follow --ep; accuracy is checked on that provider if it runs here, and else on the CPU.",
    .examples = "  hone quantize model.onnx --input-data samples.npz -o small.onnx\n"
                "  hone quantize model.onnx --precision dynamic --max-kl 0.002\n"
                "  hone quantize model.onnx --precision w8a16 --ep qnn --input-data samples.npz\n"
                "  hone quantize model.onnx --precision int4 --exclude-nodes /head/Gemm\n",
    .groups = {{"Flags", quantize_flags},
               {"Budget", cli_budget_flags},
               {"Recipe", cli_recipe_flags},
               {"Calibration", cli_calibration_flags},
               {"Inputs", cli_input_flags},
               {"Runtime", cli_runtime_flags}},
    .writes_model = true,
    .run = run_quantize,
};
