/* hone analyze */
#include "cli.h"

static hone_status run_analyze(cli_call *call, hone_error *err)
{
    HN_TRY(cli_open_model(call, err));
    HN_TRY(hone_analyze(call->model, call->options, &call->result, err));
    return cli_save_result(call, err);
}

const cli_command cli_analyze = {
    .name = "analyze",
    .summary = "Say what each provider can run of a model, and what to change",
    .usage = "MODEL [--ep NAMES] [FLAGS]",
    .description =
        "Marks each node as supported, partial (it falls back to the CPU), unsupported or "
        "unknown, and lists the patterns that hone can fuse. hone asks a provider that loads here, "
        "and uses its tables for the others. Exits with 1 if the model "
        "does not load, or the provider takes none of it.",
    .examples = "  hone analyze model.onnx\n"
                "  hone analyze model.onnx --ep qnn --dim batch=1\n"
                "  hone analyze model.onnx --ep all --static\n"
                "  hone analyze model.onnx --optim-config optim.json\n",
    .stages = HN_ANALYZE,
    .run = run_analyze,
};
