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
} hn_logger;

/* `logger` may be NULL. */
void hn_log(const hn_logger *logger, hone_log_level level, const char *stage, const char *format,
            ...) HN_PRINTF(4, 5);

/* End each task with `done` equal to `total`. `logger` may be NULL. */
void hn_progress(const hn_logger *logger, const char *task, size_t done, size_t total);

#endif
