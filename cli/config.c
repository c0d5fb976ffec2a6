/* hone config */
#include "commands.h"

const cli_command cli_config = {
    .name = "config", .summary = "", .usage = "", .description = "", .examples = ""};
