/* hone perf */
#include "cli.h"

static hone_status time_folder(cli_call *call, hone_error *err)
{
    const char *idle = cli_flag_not_for(call, HN_PERF_FOLDER);
    if (idle)
        return cli_fail(err, "--%s is for one model, and --folder times many; drop one", idle);
    HN_TRY(cli_run_folder(call, true, err));
    return cli_save_result(call, err);
}

static hone_status time_parts(cli_call *call, hone_error *err)
{
    cli_set_value(call, "model", NULL);
    const char *idle = cli_flag_not_for(call, HN_PERF_FOLDER);
    if (idle)
        return cli_fail(err,
                        "--%s is for one file, and this model has several; name one in '%s'. 'hone "
                        "eval --reference' times them together",
                        idle, call->parts);
    HN_TRY(hone_options_set(call->options, "only-parts", "true", err));
    return time_folder(call, err);
}

static hone_status run_perf(cli_call *call, hone_error *err)
{
    if (cli_value(call, "folder"))
        return time_folder(call, err);
    HN_TRY(cli_find_model(call, err));
    if (call->parts)
        return time_parts(call, err);
    HN_TRY(hone_perf(call->model, call->reference, call->options, &call->result, err));
    const char *csv = cli_value(call, "csv");
    if (csv)
        HN_TRY(hone_result_save(call->result, HONE_FORMAT_CSV, csv, err));
    return cli_save_result(call, err);
}

const cli_command cli_perf = {
    .name = "perf",
    .summary = "Time a model, alone or beside another",
    .usage = "MODEL [FLAGS]",
    .description =
        "Times loading, binding and running a model on ONNX Runtime. Compared models run in turns, "
        "and get a speed-up with its confidence interval. To compare "
        "providers give --ep several names, or all; to compare runtimes repeat --ort-lib.",
    .examples = "  hone perf model.onnx --op-tracing\n"
                "  hone perf small.onnx --reference model.onnx --batch-size 1,4,8 --csv times.csv\n"
                "  hone perf model.onnx --levels --threads 1\n"
                "  hone perf model.onnx --ep all\n"
                "  hone perf --folder models --iterations 3\n",
    .stages = HN_PERF | HN_PERF_FOLDER,
    .run = run_perf,
};
