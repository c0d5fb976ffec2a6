/* hone run */
#include <string.h>

#include "commands.h"
#include "hone/run.h"

static const cli_flag run_flags[] = {
    CLI_MODEL_FLAG,
    {"output", 'o', CLI_OWN, "FILE",
     "write the outputs as .npz or .npy, or the result with every element as .json"},
    CLI_OVERWRITE_FLAG,
    {"elements", 0, CLI_OPTION, NULL, "print every element of the outputs"},
    {"top", 0, CLI_OPTION, "K", "list the K best classes (default: 5, given labels or images)"},
    {"labels", 0, CLI_OPTION, "FILE", "the names of the classes: one on each line, or JSON"},
    {"samples", 0, CLI_OPTION, "N", "how many samples to run (default: all given, or one)"},
    {"iterations", 0, CLI_OPTION, "N", "run each sample N times"},
    {"min-cosine", 0, CLI_OPTION, "C",
     "how close outputs must be to those that the data holds (default: within 0.1% of the "
     "largest)"},
    CLI_HIDDEN_SWITCH("every-iteration"),
    CLI_STRETCH_FLAG,
    CLI_HIDDEN_SWITCH("keep-levels"),
    CLI_BIND_FLAG,
    {0},
};

static const cli_flag folder_flags[] = {
    {"folder", 0, CLI_OWN, "DIR",
     "run each model in DIR in a process of its own, on its NAME.npz or test data if it has any"},
    {"each", 0, CLI_OPTION, "FLAG=A,B",
     "a row for each value of device, ep, bind, color, layout or threads; repeatable"},
    {"csv", 0, CLI_OWN, "FILE", "also write the rows as CSV"},
    {0},
};

static hone_status run_rows(cli_call *call, hone_error *err)
{
    static const char *const single[] = {"elements", "top", "labels", NULL};
    const char *folder = cli_value(call, "folder"), *output = cli_value(call, "output");
    if (folder && cli_value(call, "model"))
        return cli_fail(err, "give a model or --folder, not both");
    for (const char *const *flag = single; *flag; flag++) {
        if (cli_value(call, *flag))
            return cli_fail(err, "--%s is for one run, not for --folder, --each or --csv", *flag);
    }
    if (output && !cli_has_extension(output, ".json"))
        return cli_fail(err, "with --folder, --each or --csv, -o writes the rows to a .json file");
    CLI_TRY(cli_run_folder(call, false, cli_value(call, "csv"), err));
    return cli_save_result(call, err);
}

static hone_status run_run(cli_call *call, hone_error *err)
{
    const char *output = cli_value(call, "output");
    if (cli_value(call, "folder") ||
        (cli_value(call, "model") && (cli_value(call, "each") || cli_value(call, "csv"))))
        return run_rows(call, err);
    bool as_json = output && cli_has_extension(output, ".json");
    if (output && !as_json && !cli_has_extension(output, ".npz") &&
        !cli_has_extension(output, ".npy"))
        return cli_fail(err, "-o takes a name that ends in .npz, .npy or .json, not '%s'", output);
    if (as_json)
        CLI_TRY(hone_options_set(call->options, "elements", "true", err));
    CLI_TRY(cli_open_model(call, err));
    CLI_TRY(hone_run(call->model, call->options, &call->result, err));
    if (output && !as_json)
        return hone_result_save_outputs(call->result, output, err);
    return cli_save_result(call, err);
}

const cli_command cli_run = {
    .name = "run",
    .summary = "Run a model and show its outputs, or try a folder of models",
    .usage = "MODEL [FLAGS]",
    .description = "Runs a model on ONNX Runtime, on given or generated inputs. If the data holds "
                   "expected outputs they are checked. With --folder, a model that is bad, crashes "
                   "or hangs is one FAILED row, and the exit status is 1.",
    .examples = "  hone run model.onnx --input-data samples.npz -o outputs.npz\n"
                "  hone run model.onnx --input-data cat.jpg --labels classes.txt --top 3\n"
                "  hone run --folder models --csv results.csv\n",
    .groups = {{"Flags", run_flags},
               {"Many models", folder_flags},
               {"Inputs", cli_input_flags},
               {"Runtime", cli_runtime_flags}},
    .run = run_run,
};
