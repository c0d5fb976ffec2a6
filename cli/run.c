/* hone run */
#include "commands.h"

const cli_command cli_run = {
    .name = "run", .summary = "", .usage = "", .description = "", .examples = ""};
