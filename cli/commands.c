#include "commands.h"

#include <stdlib.h>
#include <string.h>

#include "hone/run.h"

const cli_command *const cli_commands[] = {
    &cli_build, &cli_config, &cli_inspect, &cli_analyze, &cli_optimize, &cli_quantize, &cli_compile,
    &cli_eval,  &cli_perf,   &cli_run,     &cli_report,  &cli_extract,  &cli_sys,      NULL};

static const cli_flag common_flags[] = {
    {"json", 0, CLI_OWN, NULL, "print the result as one JSON document"},
    {"quiet", 'q', CLI_OWN, NULL, "print only the result and errors"},
    {"verbose", 'v', CLI_OWN, NULL, "explain each step"},
    {"log-file", 0, CLI_OWN, "FILE", "append every message, with its time and stage"},
    {"no-color", 0, CLI_OWN, NULL, NULL},
    {"help", 'h', CLI_OWN, NULL, "print this help"},
    {0},
};

const cli_group cli_common_group = {"Output", common_flags};

const cli_flag cli_input_flags[] = {
    {"input-data", 0, CLI_OPTION, "PATH",
     "samples: an .npz, .npy, JSON, JSON Lines or CSV file, test_data_set_N folders, a JPEG, PNG, "
     "BMP or WebP image or a folder of images (default: generated ones)"},
    {"generate-missing", 0, CLI_OPTION, NULL, "generate the inputs that the samples lack"},
    {"seed", 0, CLI_OPTION, "N", "for generated inputs (default: 0)"},
    {"dim", 0, CLI_OPTION, "NAME=N", "fix a named dimension; repeatable"},
    {"shape", 0, CLI_OPTION, "INPUT=AxB", "fix an input's shape, as in x=1x3x224x224; repeatable"},
    {"color", 0, CLI_OPTION, "ORDER",
     "an image's channels: rgb (default), bgr, gray or yuv. Without --input-data, generates "
     "images"},
    {"layout", 0, CLI_OPTION, "AXES",
     "an image's axes: nchw or nhwc (default: by the input's shape)"},
    {"resize", 0, CLI_OPTION, "N",
     "scale an image's shorter side to N before cropping its centre (default: just enough to cover "
     "the input)"},
    {"scale", 0, CLI_OPTION, "S", "multiply pixels by S (default: 1/255 for floats, else 1)"},
    {"mean", 0, CLI_OPTION, "R,G,B", "then subtract this; one number serves all channels"},
    {"std", 0, CLI_OPTION, "R,G,B", "then divide by this"},
    {0},
};

const cli_flag cli_sample_flags[] = {
    {"samples", 0, CLI_OPTION, "N", "how many samples to compare on"},
    {0},
};

const cli_flag cli_budget_flags[] = {
    {"max-kl", 0, CLI_OPTION, "X", "for class scores and tokens: KL divergence (default: 0.01)"},
    {"max-binary-kl", 0, CLI_OPTION, "X",
     "for masks and independent probabilities: KL for each positive (default: 0.01)"},
    {"max-embedding-error", 0, CLI_OPTION, "X",
     "for embeddings: the error over the spread between samples (default: 0.04)"},
    {"max-quantity-error", 0, CLI_OPTION, "X",
     "for other figures: the error over the spread, in the worst column (default: 0.05)"},
    {"max-rank-error", 0, CLI_OPTION, "X",
     "for one score an example: 1 less the rank correlation (default: 0.01)"},
    {"max-changed", 0, CLI_OPTION, "X",
     "for labels, tokens and boxes: the share that may change (default: 0.03)"},
    {"output-kind", 0, CLI_OPTION, "NAME=KIND",
     "classes, probabilities, embedding, quantity, decision or state (default: worked out); "
     "repeatable"},
    {"min-cosine", 0, CLI_OPTION, "C", "judge every output by its cosine instead"},
    {0},
};

const cli_flag cli_timing_flags[] = {
    {"warmup", 0, CLI_OPTION, "N", "runs before the timed ones (default: a few)"},
    {"iterations", 0, CLI_OPTION, "N", "timed runs (default: as many as fit two seconds)"},
    {0},
};

/* In winml it stands for the best device at hand. */
static void explain_auto_device(const cli_call *call)
{
    const char *device = cli_value(call, "device");
    if (device && cli_same_word(device, "auto") && !cli_value(call, "ep") &&
        !cli_value(call, "config") && call->command != &cli_analyze && !cli_is_child())
        cli_log_message(call->log, HONE_LOG_WARNING, call->command->name,
                        "without --ep, --device auto is the CPU; give gpu or npu for another");
}

static hone_status open_model(const char *path, hone_model **out, hone_error *err)
{
    hone_status status = hone_model_open(out, path, err);
    if (status != HONE_OK)
        cli_explain_missing_model(path, err);
    return status;
}

hone_status cli_open_model(cli_call *call, hone_error *err)
{
    const char *path = cli_value(call, "model"), *command = call->command->name;
    if (!path)
        return cli_fail(err, "%s needs a model, as in 'hone %s model.onnx'", command, command);
    CLI_TRY(open_model(path, &call->model, err));
    explain_auto_device(call);
    const char *reference = cli_value(call, "reference");
    return reference ? hone_model_open(&call->reference, reference, err) : HONE_OK;
}

hone_status cli_output_path(cli_call *call, const char *suffix, const char **path, hone_error *err)
{
    *path = cli_value(call, "output");
    if (*path)
        return HONE_OK;
    const char *model = cli_value(call, "model"), *folder = cli_value(call, "output-dir");
    if (folder && strrchr(model, '/'))
        model = strrchr(model, '/') + 1;
    const char *dot = strrchr(model, '.');
    size_t stem = dot && !strpbrk(dot, "/\\") ? (size_t)(dot - model) : strlen(model);
    size_t size = (folder ? strlen(folder) + 1 : 0) + stem + strlen(suffix) + 1;
    *path = call->default_output = malloc(size);
    if (!*path)
        return cli_fail(err, "out of memory");
    snprintf(call->default_output, size, "%s%s%.*s%s", folder ? folder : "", folder ? "/" : "",
             (int)stem, model, suffix);
    return cli_prepare_files(call, err);
}

hone_status cli_run_folder(cli_call *call, bool timed, const char *csv, hone_error *err)
{
    const char *folder = cli_value(call, "folder");
    CLI_TRY(hone_run_folder(folder ? folder : cli_value(call, "model"), timed, call->options,
                            &call->result, err));
    return csv ? hone_result_save(call->result, HONE_FORMAT_CSV, csv, err) : HONE_OK;
}

hone_status cli_save_result(const cli_call *call, hone_error *err)
{
    const char *path = cli_value(call, "output");
    return path ? hone_result_save(call->result, HONE_FORMAT_JSON, path, err) : HONE_OK;
}
