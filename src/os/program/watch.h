/* Between the watchdog and each system's way of noticing a fault. */
#ifndef HN_OS_PROGRAM_WATCH_H
#define HN_OS_PROGRAM_WATCH_H

#include <stdbool.h>

/* Each system's. The last two are safe in a signal handler. */
void hn_watch_this_thread(void);
void hn_watch_look_at_thread(void); /* leads to hn_watch_note_silence() */
void hn_watch_print(const char *text);
_Noreturn void hn_watch_exit(int status);

/* The watchdog's. Only the first thread to crash is told true, and goes on to say so. */
bool hn_watch_is_first_to_crash(void);

/* Returns only if the fault is hone's own, for a core dump or a sanitizer's report. */
void hn_watch_note_fault(const char *name, bool inside_runtime);
void hn_watch_note_silence(bool inside_runtime);
_Noreturn void hn_watch_give_up(const char *opening, const char *detail, const char *advice);

#endif
