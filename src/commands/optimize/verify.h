/* Proving an optimized model against the original, and taking back any rewrite that fails. */
#ifndef HN_COMMANDS_OPTIMIZE_VERIFY_H
#define HN_COMMANDS_OPTIMIZE_VERIFY_H

#include "commands/common/bench.h"
#include "measure/compare.h"
#include "passes/optimizer.h"

/* An optimized model and the changes that made it. */
typedef struct hn_rewritten {
    hn_model *model;
    hn_journal journal;
} hn_rewritten;

typedef enum hn_verification_status {
    HN_VERIFY_SKIPPED,
    HN_NOT_VERIFIED, /* see `unverified` */
    HN_VERIFIED,
    HN_DIFFERS /* only where a capability that changes results fired */
} hn_verification_status;

typedef struct hn_verification {
    hn_verification_status status;
    const char *unverified;   /* why nothing could be proved, or NULL */
    hn_comparison comparison; /* of the model delivered, from its inputs to its outputs */
    /* For a model that amplifies rounding: the values pinned to prove it (measure/pins.h), and how
     * far the runtime's own optimizer moves its outputs. */
    size_t pins;
    double runtime_drift;
    bool held_back[HN_CAP_COUNT]; /* right, but left out of such a model to keep its outputs */
    hn_changes banned;
    bool unfinished; /* the deadline came first, so the later rewrites are left out */
    size_t attempts;
    const hn_samples *samples;
} hn_verification;

/* `candidate` is what `recipe` makes of `original`. It is replaced if a rewrite must be left out,
 * and is the caller's to free in any case. The bench must be open, and holds the verdict. */
hone_status hn_verify(const hn_bench *bench, const hn_model *original, const hn_recipe *recipe,
                      hn_rewritten *candidate, hn_verification *verdict, hone_error *err);

#endif
