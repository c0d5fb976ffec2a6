/* Writing arrays for NumPy. */
#ifndef HN_DATA_FORMATS_NPZ_WRITE_H
#define HN_DATA_FORMATS_NPZ_WRITE_H

#include "format/write_guard.h"
#include "runtime/datum.h"

/* Each entry is a tensor. One of a type that NumPy lacks is widened. A path that ends in .npy takes
 * exactly one. */
hone_status hn_arrays_save(hn_arena *scratch, const hn_record *arrays, const hn_write_guard *guard,
                           const char *path, hone_error *err);

#endif
