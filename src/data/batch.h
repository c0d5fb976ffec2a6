/* Finding a model's batch dimension, and putting samples together along it. */
#ifndef HN_DATA_BATCH_H
#define HN_DATA_BATCH_H

#include "data/samples.h"

/* How many examples the inputs hold, or 0 if the model has no such axis. */
int64_t hn_batch_size_of(const hn_model *model, const hn_record *inputs);

/* Whether the model takes no more than one example at a time. */
bool hn_batch_is_single(const hn_model_inputs *inputs, const hn_record *sample);

/* Inputs that hold `size` examples: those of `first` and of the later samples that are shaped like
 * it, and over again if they run out. Inputs without a batch dimension are the first's. Fails if
 * the model's batch is fixed at another size. */
hone_status hn_batch_make(hn_arena *arena, const hn_model *model, hn_samples *samples,
                          const hn_record *first, int64_t size, hn_record *out, hone_error *err);

/* A batch of the first example of each part. Other axes are cut to the smallest size among the
 * parts. False if the model takes no such batch. */
bool hn_batch_join(hn_arena *arena, const hn_model_inputs *inputs, const hn_record *parts,
                   size_t count, hn_record *out);

/* The same batch, with the example at `row` in every place. */
hn_record hn_batch_repeat(hn_arena *arena, const hn_model_inputs *inputs, const hn_record *batch,
                          int64_t row);

#endif
