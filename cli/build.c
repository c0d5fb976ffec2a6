/* hone build */
#include "commands.h"

const cli_flag cli_build_flags[] = {
    {"config", 'c', CLI_OPTION, "FILE", "a build config in JSON or YAML; flags beat the file"},
    {"precision", 'p', CLI_OPTION, "P",
     "auto (the default) measures which is best; or fp32, int8, w8a16, int16, dynamic, fp16 or "
     "int4"},
    {"goal", 0, CLI_OPTION, "GOAL", "latency (the default) or size"},
    {"max-accuracy-drop", 0, CLI_OPTION, "P",
     "judge by labels instead: the points of top-1 accuracy that may be lost"},
    {"time-limit", 0, CLI_OPTION, "SECONDS", "end the build by then, with the best so far"},
    {0},
};

const cli_flag cli_stage_flags[] = {
    {"no-optimize", 0, CLI_OPTION, NULL, "skip the optimizer"},
    {"no-quant", 0, CLI_OPTION, NULL, "skip quantization"},
    {"no-compile", 0, CLI_OPTION, NULL, "skip compiling, so that the provider need not be here"},
    {"level", 0, CLI_OPTION, "LEVEL", "of the optimizer: none, basic, extended or all (default)"},
    {"opset", 0, CLI_OPTION, "N", "raise the model to this opset"},
    {"enable", 0, CLI_PREFIX, "NAME", "switch a capability of the optimizer on"},
    {"disable", 0, CLI_PREFIX, "NAME", "switch one off"},
    {"avoid-ops", 0, CLI_OPTION, "A,B", "operators that the target lacks, so never to be made"},
    {"rule", 0, CLI_OPTION, "'A -> B'", "a rewrite of your own; repeatable"},
    {"max-optim-iterations", 0, CLI_OPTION, "N", "the most rounds of optimizing (default: 3)"},
    {"embed", 0, CLI_OPTION, NULL, "keep the compiled context inside the model"},
    {"no-validate", 0, CLI_OPTION, NULL, "do not run the compiled model"},
    CLI_EXTERNAL_DATA_FLAG,
    {0},
};

static const cli_flag own_flags[] = {
    CLI_MODEL_FLAG,
    {"output", 'o', CLI_OWN, "DIR", "the folder to write (default: NAME_build)"},
    CLI_OVERWRITE_FLAG,
    {"in-process", 0, CLI_OPTION, NULL, "compile in this process, to see the provider's messages"},
    {"trust-config", 0, CLI_OPTION, NULL,
     "let the config load libraries and set any provider option"},
    {"rebuild", 0, CLI_OPTION, NULL, "reuse nothing of an earlier build in that folder"},
    {0},
};

static hone_status run_build(cli_call *call, hone_error *err)
{
    const char *folder;
    CLI_TRY(cli_open_model(call, err));
    CLI_TRY(cli_output_path(call, "_build", &folder, err));
    return hone_build(call->model, folder, call->options, &call->result, err);
}

const cli_command cli_build = {
    .name = "build",
    .summary = "Find the fastest model that is still right, all in one",
    .usage = "MODEL [-o DIR] [FLAGS]",
    .description = "Optimizes, quantizes and compiles a model, measures the candidates against the "
                   "original, and keeps the fastest within the budget. Without real samples "
                   "nothing is quantized unasked. DIR/model.onnx is the one "
                   "to ship, and DIR/build_config.json repeats the build.",
    .examples = "  hone build model.onnx -o out --input-data samples.npz\n"
                "  hone build model.onnx -o out --input-data samples.npz --max-kl 0.02\n"
                "  hone build model.onnx -o out --device npu --ep qnn --precision int8\n"
                "  hone build model.onnx -o again -c out/build_config.json\n",
    .groups = {{"Flags", own_flags},
               {NULL, cli_build_flags},
               {NULL, cli_timing_flags},
               {"Budget", cli_budget_flags},
               {"Stages", cli_stage_flags},
               {"Recipe", cli_recipe_flags},
               {"Calibration", cli_calibration_flags},
               {"Inputs", cli_input_flags},
               {"Runtime", cli_runtime_flags}},
    .run = run_build,
};
