/* hone config */
#include "hone/config.h"

#include "cli.h"

static hone_status run_config(cli_call *call, hone_error *err)
{
    static const char *const of_this_run[] = {"ort-lib", "timeout"};
    for (size_t i = 0; i < sizeof of_this_run / sizeof of_this_run[0]; i++) {
        if (cli_value(call, of_this_run[i]))
            return cli_fail(err, "a config does not hold --%s; give it to 'hone build'",
                            of_this_run[i]);
    }
    if (cli_value(call, "model"))
        HN_TRY(cli_open_model(call, err));
    HN_TRY(hone_config(call->model, call->options, &call->result, err));
    const char *path = cli_value(call, "output");
    return path ? hone_result_save(call->result, HONE_FORMAT_TEXT, path, err) : HONE_OK;
}

const cli_command cli_config = {
    .name = "config",
    .summary = "Write a build config to edit and keep",
    .usage = "[MODEL] [-o FILE] [FLAGS]",
    .description = "Turns the flags of a build into a config for 'hone build -c', with the "
                   "defaults spelled out. It runs nothing, so the provider need not be installed.",
    .examples = "  hone config model.onnx -o config.json\n"
                "  hone config model.onnx --ep qnn --precision w8a16 -o npu.json\n"
                "  hone config -c from_winml.json --no-compile -o config.json\n",
    .stages = HN_CONFIG,
    .run = run_config,
};
