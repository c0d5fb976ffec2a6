/* Threads. */
#ifndef HN_OS_THREAD_H
#define HN_OS_THREAD_H

#include <stdbool.h>

#include "base/error.h"

typedef struct hn_thread hn_thread;
typedef void hn_thread_fn(hn_thread *self, void *argument);

/* The caller joins *out, which is NULL on failure. The message is the system's reason alone. */
hone_status hn_thread_start(hn_thread_fn *run, void *argument, hn_thread **out, hone_error *err);

/* For the thread itself. Returns false, at once, if it is being joined. */
bool hn_thread_sleep(hn_thread *self, long milliseconds);

/* For any thread. A signal may cut it short. */
void hn_sleep(long milliseconds);

/* Wakes the thread, waits for it to end, and frees it. */
void hn_thread_join(hn_thread *thread);

#endif
