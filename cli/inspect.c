/* hone inspect */
#include "cli.h"
#include "hone/report.h"

static hone_status run_diff(cli_call *call, hone_error *err)
{
    const char *idle = cli_flag_not_for(call, HN_DIFF);
    if (idle)
        return cli_fail(err, "--%s is for one model; use it without --diff", idle);
    HN_TRY(cli_open_model(call, err));
    HN_TRY(hone_model_open(&call->reference, cli_value(call, "diff"), err));
    return hone_diff(call->model, call->reference, call->options, &call->result, err);
}

static hone_status run_inspect(cli_call *call, hone_error *err)
{
    if (cli_value(call, "diff"))
        return run_diff(call, err);
    HN_TRY(cli_open_model(call, err));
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
    .stages = HN_INSPECT | HN_DIFF,
    .run = run_inspect,
};
