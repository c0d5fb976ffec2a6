/* From a recipe to its models, the same bytes every time.
 *
 * A recipe is options with nothing left to search: capabilities, a precision, its flags, and the
 * nodes that stay in float. A precision of auto counts as fp32 here. */
#ifndef HN_BUILD_MAKE_H
#define HN_BUILD_MAKE_H

#include "commands/optimize/optimize.h"
#include "commands/quantize/quantize.h"
#include "search/search.h"

/* What the rounds of optimizing came to. */
typedef struct hn_optimization {
    hn_rule_counts rules;
    hn_verification verification; /* of the first round, without its figures */
    int rounds;
} hn_optimization;

/* Each works in the bench's arena. */
hone_status hn_make_optimized(const hn_bench *given, const hn_options *recipe,
                              const hn_model *original, const hn_testbed *bed, hn_made *made,
                              hone_error *err);

/* Goes on from `made->optimized`, or without one from the original. `shared` and `use` are as
 * in a job. */
hone_status hn_make_quantized(const hn_bench *bench, const hn_options *recipe,
                              const hn_model *original, hn_testbed *bed,
                              struct hn_shared_work *shared, hn_model_use use, hn_made *made,
                              hone_error *err);

/* Not yet planned. It borrows from the recipe. */
hn_quantize_job hn_quantize_job_of(const hn_bench *bench, const hn_options *recipe,
                                   const hn_model *original);

#endif
