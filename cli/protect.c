/* Before any work, the library's guard is asked about each file that the command will write. */
#include "commands.h"
#include "hone/files.h"
#include "hone/run.h"

hone_status cli_protect_inputs(const cli_call *call, hone_error *err)
{
    const char *output = cli_value(call, "output");
    const hone_file files[] = {
        {cli_value(call, "model"), HONE_FILE_READ, false},
        {cli_value(call, "reference"), HONE_FILE_READ, false},
        {cli_value(call, "diff"), HONE_FILE_READ, false},
        {cli_value(call, "folder"), HONE_FILE_READ, false},
        /* A build checks its folder itself. */
        {call->command == &cli_build ? NULL : output,
         call->command->writes_model ? HONE_FILE_WRITE_MODEL : HONE_FILE_WRITE, false},
        {cli_value(call, "csv"), HONE_FILE_WRITE, false},
        {cli_value(call, "log-file"), HONE_FILE_APPEND, false},
    };
    return hone_prepare_files(files, sizeof files / sizeof files[0], call->options, err);
}

hone_status cli_check_writable(const char *path, hone_error *err)
{
    return hone_prepare_files(&(hone_file){path, HONE_FILE_WRITE, false}, 1, NULL, err);
}

hone_status cli_protect_weights(const cli_call *call, const hone_model *model, hone_error *err)
{
    const char *written = cli_value(call, "output");
    if (hone_model_uses_file(model, written) && !cli_same_file(cli_value(call, "model"), written))
        return cli_fail(err, "writing '%s' would overwrite a model's weights", written);
    return HONE_OK;
}
