/* Progress and warnings, handed to the caller's callback. */
#ifndef HN_BASE_LOG_H
#define HN_BASE_LOG_H

#include "base/error.h"
#include "hone/hone.h"

typedef struct hn_logger {
    hone_log_fn *write; /* NULL drops every message */
    void *user;
} hn_logger;

/* `logger` may be NULL. */
void hn_log(const hn_logger *logger, hone_log_level level, const char *stage, const char *format,
            ...) HN_PRINTF(4, 5);

#endif
