/* Failing with a message. */
#ifndef HN_BASE_ERROR_H
#define HN_BASE_ERROR_H

#include "hone/status.h"

#if defined(__MINGW32__) && !defined(__clang__) /* where "printf" is that of 1998 */
#define HN_PRINTF(format_at, first_at) __attribute__((format(gnu_printf, format_at, first_at)))
#elif defined(__GNUC__)
#define HN_PRINTF(format_at, first_at) __attribute__((format(printf, format_at, first_at)))
#else
#define HN_PRINTF(format_at, first_at)
#endif

#define HN_COUNT(array) (sizeof(array) / sizeof((array)[0]))

/* Returns from the caller unless the call succeeds. */
#define HN_TRY(call)                     \
    do {                                 \
        hone_status try_status = (call); \
        if (try_status != HONE_OK)       \
            return try_status;           \
    } while (0)

/* Explains a failure in `err`, which may be NULL, and yields `status`. The arguments may point
 * into the old message, to put context before it. A macro, so that analyzers see the value. */
#define hn_fail(err, status, ...) (hn_explain((err), __VA_ARGS__), (status))

void hn_explain(hone_error *err, const char *format, ...) HN_PRINTF(2, 3);

/* The message in `err`, or "" if that is NULL. */
const char *hn_message(const hone_error *err);

#endif
