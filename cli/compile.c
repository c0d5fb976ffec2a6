/* hone compile */
#include "commands.h"

const cli_command cli_compile = {
    .name = "compile", .summary = "", .usage = "", .description = "", .examples = ""};
