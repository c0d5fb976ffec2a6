/* What a session has taken of an accelerator's memory. */
#ifndef HN_RUNTIME_DEVICE_MEMORY_H
#define HN_RUNTIME_DEVICE_MEMORY_H

#include "runtime/session.h"

/* The most bytes that were in use at once. NaN unless the session's inputs or outputs lie on a
 * device whose allocator keeps statistics. */
double hn_session_device_memory(const hn_session *session);

#endif
