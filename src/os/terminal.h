/* The program's terminal. The library never calls these. */
#ifndef HN_OS_TERMINAL_H
#define HN_OS_TERMINAL_H

#include <stdbool.h>

#include "base/error.h"

/* Whether stderr is a terminal that may be given colours and a progress bar. */
bool hn_terminal_has_colour(void);

hone_status hn_flush_standard_output(hone_error *err);

#endif
