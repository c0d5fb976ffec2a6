/* The program's terminal. The library never calls these. */
#ifndef HN_OS_TERMINAL_H
#define HN_OS_TERMINAL_H

#include <stdbool.h>

#include "base/error.h"

/* The program. Each system's entry point calls it with UTF-8 words, and with standard streams that
 * pass bytes unchanged. What is written to stderr may need flushing. */
int hn_main(int argc, char **argv);

/* Whether stderr is a terminal that may be given colours and a progress bar. */
bool hn_terminal_has_colour(void);

hone_status hn_flush_standard_output(hone_error *err);

#endif
