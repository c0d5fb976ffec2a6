/* Ends the program with a message, and status 2, on what no call can return from: a runtime that
 * crashes or hangs, and a mapped file that is cut short. The library never calls these. */
#ifndef HN_OS_WATCHDOG_H
#define HN_OS_WATCHDOG_H

#include <stdbool.h>

/* Until the process ends. A hang is that many seconds inside the runtime without a call of
 * hn_watchdog_note_life(). Unless `quiet`, it says so after a minute. */
void hn_watchdog_start(long seconds, bool quiet);
void hn_watchdog_note_life(void);

#endif
