/* Before any work: each file that a command writes can be written, and is none that it reads or
 * writes for another purpose. */
#include <string.h>

#include "commands.h"
#include "hone/run.h"

static const char *const writers[] = {"output",           "csv",      "trace", "optim-config",
                                      "calibration-save", "log-file", NULL};
static const char *const readers[] = {"model",  "reference", "diff",       "input-data", "labels",
                                      "config", "ort-lib",   "ep-library", NULL};

/* Only a model may take the place of the model that it was made from. */
static bool may_replace(const cli_call *call, const char *writer, const char *reader)
{
    return call->command->writes_model && strcmp(writer, "output") == 0 &&
           strcmp(reader, "model") == 0;
}

/* A run over a folder reads these without being told of each. */
static bool may_be_read_from_folder(const char *path)
{
    static const char *const extensions[] = {".onnx", ".onnxtxt", ".pb", ".npz", ".data", NULL};
    for (const char *const *extension = extensions; *extension; extension++) {
        if (cli_has_extension(path, *extension))
            return cli_same_file(path, path);
    }
    return false;
}

static hone_status protect_from(const cli_call *call, const char *writer, const char *written,
                                hone_error *err)
{
    for (const char *const *reader = readers; *reader; reader++) {
        const char *read = cli_value(call, *reader);
        if (read && !may_replace(call, writer, *reader) && cli_same_file(read, written))
            return cli_fail(err, "--%s '%s' would overwrite --%s; choose another name", writer,
                            written, *reader);
    }
    if (cli_value(call, "folder") && may_be_read_from_folder(written))
        return cli_fail(err, "--%s '%s' would overwrite a model or its data; choose another name",
                        writer, written);
    for (size_t i = 0; i < call->file_count; i++) {
        if (cli_same_file(call->files[i], written))
            return cli_fail(
                err, "--%s '%s' would overwrite a file that is to be read; choose another name",
                writer, written);
    }
    return HONE_OK;
}

hone_status cli_protect_weights(const cli_call *call, const hone_model *model, hone_error *err)
{
    const char *own = cli_value(call, "model");
    for (const char *const *writer = writers; *writer; writer++) {
        const char *written = cli_value(call, *writer);
        if (written && hone_model_uses_file(model, written) &&
            !(own && cli_same_file(own, written)))
            return cli_fail(err, "--%s '%s' would overwrite a model's weights; choose another name",
                            *writer, written);
    }
    return HONE_OK;
}

/* The log is written to before the command opens its models. */
static hone_status protect_weights_from_log(const cli_call *call, const char *flag, hone_error *err)
{
    const char *path = cli_value(call, flag);
    hone_model *model;
    if (!path || !cli_value(call, "log-file") || hone_model_open(&model, path, NULL) != HONE_OK)
        return HONE_OK;
    hone_status status = cli_protect_weights(call, model, err);
    hone_model_free(model);
    return status;
}

hone_status cli_check_writable(const char *path, hone_error *err)
{
    const char *obstacle = cli_write_obstacle(path);
    return obstacle ? cli_fail(err, "cannot write '%s': %s", path, obstacle) : HONE_OK;
}

/* The log may be a pipe, and a build's folder is checked as it is made. */
static bool is_replaced_file(const cli_call *call, const char *writer)
{
    return strcmp(writer, "log-file") != 0 &&
           !(call->command == &cli_build && strcmp(writer, "output") == 0);
}

hone_status cli_protect_inputs(const cli_call *call, hone_error *err)
{
    for (const char *const *writer = writers; *writer; writer++) {
        const char *written = cli_value(call, *writer);
        if (!written)
            continue;
        CLI_TRY(protect_from(call, *writer, written, err));
        if (is_replaced_file(call, *writer))
            CLI_TRY(cli_check_writable(written, err));
        for (const char *const *other = writer + 1; *other; other++) {
            if (cli_value(call, *other) && cli_same_place(written, cli_value(call, *other)))
                return cli_fail(err, "--%s and --%s both name '%s'", *writer, *other, written);
        }
    }
    CLI_TRY(protect_weights_from_log(call, "model", err));
    CLI_TRY(protect_weights_from_log(call, "reference", err));
    return protect_weights_from_log(call, "diff", err);
}
