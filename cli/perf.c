/* hone perf */
#include "commands.h"

static const cli_flag perf_flags[] = {
    CLI_MODEL_FLAG,
    {"folder", 0, CLI_OWN, "DIR", "time each model in DIR, in a process of its own"},
    CLI_RESULT_FILE_FLAG,
    CLI_OVERWRITE_FLAG,
    {"csv", 0, CLI_OWN, "FILE", "also write the result as CSV"},
    CLI_STRETCH_FLAG,
    CLI_HIDDEN_SWITCH("keep-levels"),
    CLI_BIND_FLAG,
    {0},
};

static const cli_flag length_flags[] = {
    {"duration", 0, CLI_OPTION, "SECONDS", "how long to time, in place of --iterations"},
    {"loads", 0, CLI_OPTION, "N",
     "load afresh N times and share the runs among those (default: 1, or up to 6 to compare)"},
    {0},
};

static const cli_flag compare_flags[] = {
    {"reference", 0, CLI_OWN, "FILE", "a model to time in turns with this one"},
    {"batch-size", 0, CLI_OPTION, "N,N", "time at each of these batch sizes"},
    {"levels", 0, CLI_OPTION, NULL,
     "time at each of ONNX Runtime's four optimization levels, and count its nodes there"},
    {"save-levels", 0, CLI_OPTION, "DIR", "the same, and save each level's model"},
    {0},
};

static const cli_flag detail_flags[] = {
    {"op-tracing", 0, CLI_OPTION, NULL, "show the time of each operator and of the slowest nodes"},
    {"trace", 0, CLI_OPTION, "FILE", "the same, and write a timeline that Perfetto opens"},
    {"top-k", 0, CLI_OPTION, "N", "how many of the slowest nodes to show (default: 10)"},
    {"monitor", 0, CLI_OPTION, NULL, "show the use of CPU and memory as it goes"},
    {0},
};

static hone_status time_folder(cli_call *call, hone_error *err)
{
    static const char *const single[] = {"model", "reference", "save-levels", "op-tracing",
                                         "trace", "monitor",   "top-k",       NULL};
    for (const char *const *flag = single; *flag; flag++) {
        if (cli_value(call, *flag))
            return cli_fail(err, "--%s is for one model, and --folder times many; drop one", *flag);
    }
    CLI_TRY(cli_run_folder(call, true, cli_value(call, "csv"), err));
    return cli_save_result(call, err);
}

static hone_status run_perf(cli_call *call, hone_error *err)
{
    if (cli_value(call, "folder"))
        return time_folder(call, err);
    CLI_TRY(cli_open_model(call, err));
    CLI_TRY(hone_perf(call->model, call->reference, call->options, &call->result, err));
    const char *csv = cli_value(call, "csv");
    if (csv)
        CLI_TRY(hone_result_save(call->result, HONE_FORMAT_CSV, csv, err));
    return cli_save_result(call, err);
}

const cli_command cli_perf = {
    .name = "perf",
    .summary = "Time a model, alone or beside another",
    .usage = "MODEL [FLAGS]",
    .description =
        "Times loading, binding and running a model on ONNX Runtime. Whatever is compared "
        "takes turns, and gets a speed-up with its confidence interval. To compare "
        "providers give --ep several names, or all; to compare runtimes repeat --ort-lib.",
    .examples = "  hone perf model.onnx --op-tracing\n"
                "  hone perf small.onnx --reference model.onnx --batch-size 1,4,8 --csv times.csv\n"
                "  hone perf model.onnx --levels --threads 1\n"
                "  hone perf model.onnx --ep all\n"
                "  hone perf --folder models --iterations 3\n",
    .groups = {{"Flags", perf_flags},
               {NULL, cli_timing_flags},
               {NULL, length_flags},
               {"Comparing", compare_flags},
               {"Looking closer", detail_flags},
               {"Inputs", cli_input_flags},
               {"Runtime", cli_runtime_flags}},
    .run = run_perf,
};
