/* Progress and warnings, handed to the caller's callback. */
#ifndef HN_BASE_LOG_H
#define HN_BASE_LOG_H

#include "base/error.h"
#include "hone/hone.h"

typedef struct hn_logger {
    hone_log_fn *write; /* NULL drops every message */
    void *user;
    hone_progress_fn *progress; /* may be NULL */
    void *progress_user;
    hone_cancel_fn *cancel; /* may be NULL */
    void *cancel_user;
} hn_logger;

/* `logger` may be NULL. */
void hn_log(const hn_logger *logger, hone_log_level level, const char *stage, const char *format,
            ...) HN_PRINTF(4, 5);

/* Unwinds to the public function if its caller wants to stop. Only for that caller's thread, and
 * not beneath a call into a library. `logger` may be NULL. */
void hn_cancel_point(const hn_logger *logger);

/* For a caller with something to stop before it unwinds. */
bool hn_is_cancelled(const hn_logger *logger);

/* End each task with `done` equal to `total`. It is a cancel point too. */
void hn_progress(const hn_logger *logger, const char *task, size_t done, size_t total);

#endif
