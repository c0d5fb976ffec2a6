/* Ctrl-C and the like. Only the program calls these: the library sets no handler. */
#ifndef HN_OS_SIGNALS_H
#define HN_OS_SIGNALS_H

#include <stdbool.h>

/* From here on they only make hn_was_interrupted() true. A second Ctrl-C ends the program. */
void hn_catch_signals(void);
bool hn_was_interrupted(void);

/* Gives the signals back their usual effect, and dies of the one that came meanwhile, if any. */
void hn_release_signals(void);

#endif
