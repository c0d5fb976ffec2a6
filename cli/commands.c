#include "cli.h"

#include "hone/files.h"
#include "hone/hub.h"
#include "hone/run.h"
#include "os/path.h"

const cli_command *const cli_commands[] = {&cli_build,   &cli_export,   &cli_config,   &cli_inspect,
                                           &cli_analyze, &cli_optimize, &cli_quantize, &cli_compile,
                                           &cli_eval,    &cli_perf,     &cli_run,      &cli_report,
                                           &cli_extract, &cli_sys,      NULL};

hone_status cli_prepare_files(const cli_call *call, hone_error *err)
{
    const char *named = cli_value(call, "output"), *output = named ? named : call->default_output;
    const hone_file files[] = {
        {cli_value(call, "model"), HONE_FILE_READ, false},
        {cli_value(call, "reference"), HONE_FILE_READ, false},
        {cli_value(call, "diff"), HONE_FILE_READ, false},
        {cli_value(call, "folder"), HONE_FILE_READ, false},
        /* These check their folders themselves. */
        {call->command == &cli_build || call->command == &cli_export ? NULL : output,
         call->command->writes_model ? HONE_FILE_WRITE_MODEL : HONE_FILE_WRITE, !named},
        {cli_value(call, "csv"), HONE_FILE_WRITE, false},
        {cli_value(call, "log-file"), HONE_FILE_APPEND, false},
    };
    return hone_prepare_files(files, sizeof files / sizeof files[0], call->options, err);
}

/* In winml it stands for the best device at hand. */
static void explain_auto_device(const cli_call *call)
{
    const char *device = cli_value(call, "device");
    if (device && hn_streq_nocase(device, "auto") && !cli_value(call, "ep") &&
        !cli_value(call, "config") && call->command != &cli_analyze)
        cli_log_message(call->log, HONE_LOG_WARNING, call->command->name,
                        "without --ep, --device auto is the CPU; give gpu or npu for another");
}

static hone_status open_file(cli_call *call, const char *path, bool is_reference, hone_error *err)
{
    hone_status status = hone_model_open(is_reference ? &call->reference : &call->model, path, err);
    if (status != HONE_OK && !is_reference)
        cli_explain_missing_model(path, err);
    return status;
}

static hone_status open_source(cli_call *call, const char *source, bool is_reference,
                               hone_error *err)
{
    char *found;
    HN_TRY(hone_model_locate(source, call->options, &found, err));
    hn_arena_defer(call->arena, hone_free, found);
    if (!hn_path_is_folder(found))
        return hone_model_open(is_reference ? &call->reference : &call->model, found, err);
    *(is_reference ? &call->reference_parts : &call->parts) = found;
    return HONE_OK;
}

typedef hone_status opener(cli_call *call, const char *word, bool is_reference, hone_error *err);

static hone_status open_both(cli_call *call, opener *open, hone_error *err)
{
    const char *path = cli_value(call, "model"), *command = call->command->name;
    if (!path)
        return cli_fail(err, "%s needs a model, as in 'hone %s model.onnx'", command, command);
    HN_TRY(open(call, path, false, err));
    explain_auto_device(call);
    const char *reference = cli_value(call, "reference");
    return reference ? open(call, reference, true, err) : HONE_OK;
}

hone_status cli_open_model(cli_call *call, hone_error *err)
{
    return open_both(call, open_file, err);
}

hone_status cli_find_model(cli_call *call, hone_error *err)
{
    HN_TRY(open_both(call, open_source, err));
    if (cli_value(call, "reference") && !call->parts != !call->reference_parts)
        return cli_fail(err, "only one of the two models has several parts; name the folders of "
                             "both, or one file of each");
    return HONE_OK;
}

hone_status cli_output_path(cli_call *call, const char *suffix, const char **path, hone_error *err)
{
    *path = cli_value(call, "output");
    if (*path)
        return HONE_OK;
    const char *model = cli_value(call, "model"), *folder = cli_value(call, "output-dir");
    bool is_file = hn_path_info(model).kind == HN_REGULAR_FILE;
    if (hn_path_is_folder(model) && strspn(hn_path_name(model), ".") == strlen(hn_path_name(model)))
        model = hn_path_resolve(call->arena, model); /* it ends in a slash, or in dots */
    const char *name = hn_path_name(model), *dot = is_file ? strrchr(name, '.') : NULL;
    const char *start = folder || !hn_path_exists(model) ? name : model,
               *end = dot ? dot : name + strlen(name);
    name = hn_format(call->arena, "%.*s%s", (int)(end - start), start, suffix);
    *path = call->default_output = hn_path_join(call->arena, folder ? folder : "", name);
    return cli_prepare_files(call, err);
}

hone_status cli_run_folder(cli_call *call, bool timed, hone_error *err)
{
    const char *folder = call->parts ? call->parts : cli_value(call, "folder"),
               *csv = cli_value(call, "csv");
    HN_TRY(hone_run_folder(folder ? folder : cli_value(call, "model"), timed, call->options,
                           &call->result, err));
    return csv ? hone_result_save(call->result, HONE_FORMAT_CSV, csv, err) : HONE_OK;
}

hone_status cli_save_result(const cli_call *call, hone_error *err)
{
    const char *path = cli_value(call, "output");
    return path ? hone_result_save(call->result, HONE_FORMAT_JSON, path, err) : HONE_OK;
}
