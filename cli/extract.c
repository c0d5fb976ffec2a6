/* hone extract */
#include "commands.h"

const cli_command cli_extract = {
    .name = "extract", .summary = "", .usage = "", .description = "", .examples = ""};
