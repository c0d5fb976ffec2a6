/* hone optimize */
#include "cli.h"

static hone_status run_optimize(cli_call *call, hone_error *err)
{
    if (cli_value(call, "list-capabilities"))
        return hone_capabilities(&call->result, err);
    HN_TRY(cli_open_model(call, err));
    const char *path = NULL;
    if (!cli_value(call, "check-optim") && !cli_value(call, "why")) /* which make a dry run */
        HN_TRY(cli_output_path(call, "_opt.onnx", &path, err));
    HN_TRY(hone_optimize(call->model, call->options, &call->result, err));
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
    .stages = HN_OPTIMIZE,
    .writes_model = true,
    .run = run_optimize,
};
