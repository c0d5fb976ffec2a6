/* Before any work, the library's guard is asked about each file that the command will write. */
#include "commands.h"
#include "hone/files.h"

hone_status cli_prepare_files(const cli_call *call, hone_error *err)
{
    const char *named = cli_value(call, "output"), *output = named ? named : call->default_output;
    const hone_file files[] = {
        {cli_value(call, "model"), HONE_FILE_READ, false},
        {cli_value(call, "reference"), HONE_FILE_READ, false},
        {cli_value(call, "diff"), HONE_FILE_READ, false},
        {cli_value(call, "folder"), HONE_FILE_READ, false},
        /* A build checks its folder itself. */
        {call->command == &cli_build ? NULL : output,
         call->command->writes_model ? HONE_FILE_WRITE_MODEL : HONE_FILE_WRITE, !named},
        {cli_value(call, "csv"), HONE_FILE_WRITE, false},
        {cli_value(call, "log-file"), HONE_FILE_APPEND, false},
    };
    return hone_prepare_files(files, sizeof files / sizeof files[0], call->options, err);
}
