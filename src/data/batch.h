/* Finding a model's batch dimension, and putting samples together along it. */
#ifndef HN_DATA_BATCH_H
#define HN_DATA_BATCH_H

#include "data/samples.h"

/* How many examples the inputs hold, or 0 if the model has no such axis. */
int64_t hn_batch_size_of(const hn_model *model, const hn_record *inputs);

/* Inputs that hold `size` examples: those of the samples in order, and over again if they run out.
 * Inputs without a batch dimension are the first sample's. Fails if the model's batch is fixed at
 * another size. */
hone_status hn_batch_make(hn_arena *arena, const hn_model *model, hn_samples *samples, int64_t size,
                          hn_record *out, hone_error *err);

#endif
