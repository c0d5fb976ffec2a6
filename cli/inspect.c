/* hone inspect */
#include "commands.h"

static const cli_flag inspect_flags[] = {
    CLI_MODEL_FLAG,
    {"nodes", 0, CLI_OPTION, NULL, "list every node"},
    {"shapes", 0, CLI_OPTION, NULL, "list the inferred type and shape of every value"},
    {"check", 0, CLI_OPTION, NULL, "check structure, types and shapes; exit 1 if invalid"},
    {"text", 0, CLI_OPTION, NULL, "print ONNX's text syntax, without the large tensors"},
    {0},
};

static hone_status run_inspect(cli_call *call, hone_error *err)
{
    CLI_TRY(cli_open_model(call, err));
    return hone_inspect(call->model, call->options, &call->result, err);
}

const cli_command cli_inspect = {
    .name = "inspect",
    .summary = "Show a model's inputs, outputs, operators and size",
    .usage = "MODEL [FLAGS]",
    .description = "Describes a model. It reads no weights and needs no runtime.",
    .examples = "  hone inspect model.onnx\n"
                "  hone inspect model.onnx --check --shapes\n",
    .groups = {{"Flags", inspect_flags}},
    .run = run_inspect,
};
