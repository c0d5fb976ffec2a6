/* hone inspect */
#include "commands.h"
#include "hone/report.h"

static const cli_flag inspect_flags[] = {
    CLI_MODEL_FLAG,
    {"nodes", 0, CLI_OPTION, NULL, "list every node; with --diff, every difference"},
    {"shapes", 0, CLI_OPTION, NULL, "list the inferred type and shape of every value"},
    {"check", 0, CLI_OPTION, NULL, "check structure, types and shapes; exit 1 if invalid"},
    {"text", 0, CLI_OPTION, NULL, "print ONNX's text syntax, without the large tensors"},
    {"diff", 0, CLI_OWN, "OTHER", "list what changes from the model to OTHER; exit 1 if any"},
    {"dim", 0, CLI_OPTION, "NAME=N", "fix a named dimension, for FLOPs and shapes; repeatable"},
    {"shape", 0, CLI_OPTION, "INPUT=AxB", "fix an input's shape, as in x=1x3x224x224; repeatable"},
    {0},
};

static hone_status run_diff(cli_call *call, hone_error *err)
{
    static const char *const of_one_model[] = {"shapes", "check", "text"};
    for (size_t i = 0; i < sizeof of_one_model / sizeof *of_one_model; i++) {
        if (cli_value(call, of_one_model[i]))
            return cli_fail(err, "--%s is for one model; use it without --diff", of_one_model[i]);
    }
    CLI_TRY(cli_open_model(call, err));
    CLI_TRY(hone_model_open(&call->reference, cli_value(call, "diff"), err));
    return hone_diff(call->model, call->reference, call->options, &call->result, err);
}

static hone_status run_inspect(cli_call *call, hone_error *err)
{
    if (cli_value(call, "diff"))
        return run_diff(call, err);
    CLI_TRY(cli_open_model(call, err));
    return hone_inspect(call->model, call->options, &call->result, err);
}

const cli_command cli_inspect = {
    .name = "inspect",
    .summary = "Show a model's inputs, outputs, operators and size",
    .usage = "MODEL [FLAGS]",
    .description = "Describes a model, with its parameters, bytes and FLOPs by operator. It needs "
                   "no runtime, and reads weights only for --diff.",
    .examples = "  hone inspect model.onnx\n"
                "  hone inspect model.onnx --check --shapes --dim batch=8\n"
                "  hone inspect model.onnx --diff model_opt.onnx\n",
    .groups = {{"Flags", inspect_flags}},
    .run = run_inspect,
};
