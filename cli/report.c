/* hone report */
#include "commands.h"

const cli_command cli_report = {
    .name = "report", .summary = "", .usage = "", .description = "", .examples = ""};
