/* A runtime that crashes or hangs inside this process ends it with a message, and status 2. */
#ifndef HONE_CLI_WATCH_H
#define HONE_CLI_WATCH_H

#include "cli.h"

/* A hang is --timeout seconds in which the stage does not ask whether to go on. `aftermath` ends
 * the message, and must stay valid. */
hone_status cli_watch_begin(const cli_call *call, const char *aftermath, hone_error *err);
void cli_watch_end(void);

#endif
