/* hone analyze */
#include "commands.h"

const cli_command cli_analyze = {
    .name = "analyze", .summary = "", .usage = "", .description = "", .examples = ""};
