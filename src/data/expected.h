/* The outputs that were stored along with samples. */
#ifndef HN_DATA_EXPECTED_H
#define HN_DATA_EXPECTED_H

#include "data/dataset.h"

typedef struct hn_expected hn_expected;

/* They are the output_N.pb files of ONNX's test data, or the arrays of an .npz file that are named
 * after outputs. `dataset` may be NULL. It and the model must outlive the arena. */
hone_status hn_expected_open(hn_arena *arena, const hn_model *model, const hn_dataset *dataset,
                             const hn_expected **out, hone_error *err);

/* Those of one sample, which may be none. An array is cut into the shapes of `actual`. */
hone_status hn_expected_read(const hn_expected *expected, size_t sample, const hn_record *actual,
                             hn_arena *arena, hn_record *out, hone_error *err);

#endif
