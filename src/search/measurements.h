/* The finished measurements of a search, so that none is made twice. With a file, they outlast a
 * build that is killed. */
#ifndef HN_SEARCH_MEASUREMENTS_H
#define HN_SEARCH_MEASUREMENTS_H

#include "base/document.h"
#include "format/write_guard.h"

typedef struct hn_measurements hn_measurements;

/* `saved` is what an earlier file held, or empty. Lines of it that are damaged, or were written for
 * another `subject`, are ignored. The subject is a hash of all that a measurement depends on and
 * that its key leaves out. */
hn_measurements *hn_measurements_new(hn_arena *arena, const char *subject, hn_bytes saved);

size_t hn_measurements_count(const hn_measurements *measurements);

/* From now on they are also kept in that file. If it cannot be written, they do without. */
void hn_measurements_keep_in(hn_measurements *measurements, const hn_write_guard *guard,
                             const char *path);

/* These accept NULL for `measurements`, which then knows nothing. A record is an array. */
const json_t *hn_recall(const hn_measurements *measurements, uint64_t key);
void hn_remember(hn_measurements *measurements, uint64_t key, const json_t *record);

/* The same for `count` numbers, which come back exactly. */
bool hn_recall_numbers(const hn_measurements *measurements, uint64_t key, double *numbers,
                       size_t count);
void hn_remember_numbers(hn_measurements *measurements, uint64_t key, const double *numbers,
                         size_t count);

#endif
