/* hone optimize */
#include "commands.h"

static const cli_flag optimize_flags[] = {
    CLI_MODEL_FLAG,
    {"output", 'o', CLI_OWN, "FILE", "the model to write (default: NAME_opt.onnx)"},
    CLI_OVERWRITE_FLAG,
    {"level", 0, CLI_OPTION, "LEVEL", "none, basic, extended or all (default: all)"},
    {"opset", 0, CLI_OPTION, "N", "raise the model to this opset"},
    {"enable", 0, CLI_PREFIX, "NAME", "switch a capability on"},
    {"disable", 0, CLI_PREFIX, "NAME", "switch a capability off"},
    {"avoid-ops", 0, CLI_OPTION, "A,B",
     "operators that the target lacks: never make them, and spell them out where possible"},
    {"rule", 0, CLI_OPTION, "'A -> B'",
     "a rewrite of your own, such as 'Neg(Neg(x)) -> x'; repeatable"},
    {"config", 'c', CLI_OPTION, "FILE", "capabilities in JSON or YAML; flags beat the file"},
    {"list-capabilities", 'l', CLI_OWN, NULL, "list the capabilities; needs no model"},
    {"check-optim", 0, CLI_OPTION, NULL, "show what would fire, and write nothing"},
    {"why", 0, CLI_OPTION, "NAME", "explain where a capability does not fire, and write nothing"},
    {"no-verify", 0, CLI_OPTION, NULL, "skip the comparison on ONNX Runtime"},
    CLI_REFERENCE_EP_FLAG,
    CLI_EXTERNAL_DATA_FLAG,
    {0},
};

static hone_status run_optimize(cli_call *call, hone_error *err)
{
    if (cli_value(call, "list-capabilities"))
        return hone_capabilities(&call->result, err);
    CLI_TRY(cli_open_model(call, err));
    const char *path = NULL;
    if (!cli_value(call, "check-optim") && !cli_value(call, "why")) /* which make a dry run */
        CLI_TRY(cli_output_path(call, "_opt.onnx", &path, err));
    CLI_TRY(hone_optimize(call->model, call->options, &call->result, err));
    if (!path || !hone_result_passed(call->result))
        return HONE_OK;
    return hone_model_save(call->model, path, call->options, err);
}

const cli_command cli_optimize = {
    .name = "optimize",
    .summary = "Simplify and fuse a model without changing its results",
    .usage = "MODEL [-o FILE] [FLAGS]",
    .description = "Simplifies and fuses a model, and compares the outcome with the original on "
                   "ONNX Runtime. Without --ep it writes standard ONNX at the model's own opset. "
                   "--dim and --shape fix sizes in the model that it writes.",
    .examples = "  hone optimize model.onnx\n"
                "  hone optimize model.onnx -o fast.onnx --ep cpu --dim batch=1\n"
                "  hone optimize model.onnx --disable-gelu-fusion --check-optim\n"
                "  hone optimize model.onnx --why attention-fusion\n",
    .groups = {{"Flags", optimize_flags},
               {"Inputs", cli_input_flags},
               {NULL, cli_sample_flags},
               {"Runtime", cli_runtime_flags}},
    .writes_model = true,
    .run = run_optimize,
};
