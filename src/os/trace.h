/* The program's messages as events of Event Tracing for Windows (ETW). Other systems have no such
 * thing, and drop them. The library never calls these. */
#ifndef HN_OS_TRACE_H
#define HN_OS_TRACE_H

#include "base/error.h"

/* As ETW numbers them. */
typedef enum {
    HN_TRACE_ERROR = 2,
    HN_TRACE_WARNING,
    HN_TRACE_INFO,
    HN_TRACE_VERBOSE
} hn_trace_level;

/* For the rest of the process. */
hone_status hn_trace_start(hone_error *err);

/* Does nothing before the start. */
void hn_trace_write(hn_trace_level level, const char *stage, const char *message);

#endif
