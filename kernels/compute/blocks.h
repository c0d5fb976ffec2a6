/* Sharing work among threads, where a block must be prepared before its parts can be done.
 *
 * A thread takes a whole block and prepares it in memory of its own, so that it stays in that
 * thread's cache. When no block is left, it prepares another's again and helps with its parts. */
#ifndef HK_COMPUTE_BLOCKS_H
#define HK_COMPUTE_BLOCKS_H

#include "compute/host.h"

typedef struct hk_blocks {
    size_t count, parts; /* the latter of each block */
    size_t memory;       /* that a thread needs, in bytes */
    double multiplications;
    const void *job;
    void (*prepare)(const void *job, size_t block, uint8_t *memory); /* may be NULL */
    void (*work)(const void *job, size_t block, size_t part, uint8_t *memory);
} hk_blocks;

/* False if the host has no memory. */
bool hk_run_blocks(const hk_host *host, hk_blocks blocks);

#endif
