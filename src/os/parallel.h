/* Loops whose iterations run on several threads. */
#ifndef HN_OS_PARALLEL_H
#define HN_OS_PARALLEL_H

#include <stddef.h>

/* One iteration. It must not allocate from an arena, and writes only what belongs to its `index`,
 * so that no result depends on the number of threads. No two running iterations have the same
 * `worker`, which picks scratch memory made beforehand. */
typedef void hn_loop_body(void *context, size_t index, int worker);

/* How many workers suit `count` iterations: at least one, and at most HONE_THREADS or else the
 * cores. An iteration should take 100 microseconds or more. */
int hn_parallel_workers(size_t count);

/* Runs iterations 0 to count - 1 in any order, and returns when all are done. The caller is worker
 * 0, and does the share of any thread that cannot be started. */
void hn_parallel_for(int workers, size_t count, hn_loop_body *body, void *context);

#endif
