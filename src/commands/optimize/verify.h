/* Proving an optimized model against the original, and taking back any rewrite that fails. */
#ifndef HN_COMMANDS_OPTIMIZE_VERIFY_H
#define HN_COMMANDS_OPTIMIZE_VERIFY_H

#include "measure/compare.h"
#include "options/options.h"
#include "passes/optimizer.h"

/* An optimized model and the changes that made it. */
typedef struct hn_rewritten {
    hn_model *model;
    hn_journal journal;
} hn_rewritten;

typedef struct hn_verification {
    const char *unverified;   /* why nothing could be proved, or NULL */
    bool equivalent;          /* false only where a capability that changes results fired */
    hn_comparison comparison; /* of the model delivered, from its inputs to its outputs */
    /* For a model that amplifies rounding: the values pinned to prove it (measure/pins.h), and how
     * far the runtime's own optimizer moves its outputs. */
    size_t pins;
    double runtime_drift;
    bool held_back[HN_CAP_COUNT]; /* right, but left out of such a model to keep its outputs */
    hn_changes banned;
    bool unfinished; /* the deadline came first, so the later rewrites are left out */
    size_t trials;
    const hn_samples *samples;
} hn_verification;

/* `candidate` is what `recipe` makes of `original`. It is replaced if a rewrite must be left out,
 * and is the caller's to free in any case. The verdict lives in `arena`. */
hone_status hn_verify(hn_arena *arena, const hn_runtime *runtime, const hn_model *original,
                      const hn_recipe *recipe, const hn_options *options, hn_rewritten *candidate,
                      hn_verification *verdict, hone_error *err);

#endif
