/* Inputs that a model accepts, and that can tell it from a wrong one. */
#ifndef HN_DATA_GENERATE_GENERATE_H
#define HN_DATA_GENERATE_GENERATE_H

#include "data/inputs.h"
#include "data/samples.h"

/* Attempt 0 tells most. The later ones are for models with demands that their graph does not show.
 */
enum { HN_ATTEMPTS = 9 };

typedef struct hn_generator hn_generator;

/* Studies the model, whose arena must outlive the generator. */
const hn_generator *hn_generator_new(hn_arena *arena, const hn_model *model,
                                     const hn_model_inputs *inputs, hn_purpose purpose,
                                     uint64_t seed);

/* The fewest samples that cover two sets of sizes, and both values of every switch. */
size_t hn_generator_enough(const hn_generator *generator);

/* Adds the required inputs that `record` lacks, in sizes that fit those it has. */
hone_status hn_generate(const hn_generator *generator, size_t sample, int attempt, hn_arena *arena,
                        hn_record *record, hone_error *err);

#endif
