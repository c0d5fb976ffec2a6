/* Child processes. */
#ifndef HN_OS_PROCESS_H
#define HN_OS_PROCESS_H

#include "base/log.h"
#include "base/text.h"

typedef struct hn_process_end {
    int status;         /* of its exit; -1 if it did not get that far */
    const char *signal; /* the one that ended it, "Segmentation fault", or NULL */
    bool timed_out;
} hn_process_end;

/* Runs the program `words[0]`, with `words` up to NULL, and waits for it: at most `seconds` unless
 * that is 0. It is killed on cancellation too. Its temporary files go to `folder`, and what it
 * prints is dropped. Fails only if it cannot be started. */
hone_status hn_process_run(hn_arena *arena, const char *const *words, const char *folder,
                           double seconds, const hn_logger *logger, hn_process_end *end,
                           hone_error *err);

/* From here on this process ends when the one that started it does, however that happens. */
void hn_process_follow_parent(void);

#endif
