/* Whether a model still gives the original's answers. */
#ifndef HN_QUALITY_VERDICT_H
#define HN_QUALITY_VERDICT_H

#include "quality/measure.h"

/* A model to be judged. */
typedef struct hn_model_to_judge {
    const hn_model *model;
    hn_session_options options;
    hn_session *session; /* one that is loaded so already, or NULL */
    bool opaque;         /* the session is all there is, and the model only names its outputs */
} hn_model_to_judge;

typedef enum hn_batch_test {
    HN_NO_BATCHES,
    HN_ALL_BATCHES /* whether an answer depends on its batch; the budget in batches and with padding
                    */
} hn_batch_test;

/* For a final verdict. A measure of the whole model is one of the samples as they came: a cosine,
 * for one, would count whatever a model gives for added padding. */
static inline hn_batch_test hn_batch_test_for(const hn_budget *budget)
{
    return hn_budget_replaces_default(budget) ? HN_NO_BATCHES : HN_ALL_BATCHES;
}

typedef struct hn_verdict_request {
    hn_picks picks;
    /* Once the verdict is clear, it need not go past this many of them. 0 takes all. */
    size_t enough;
    /* Samples that the model was fitted to. They can only count against it. */
    hn_picks fitted;
    hn_batch_test batches;
    double deadline;              /* it ends then, after at least one sample; 0 for none */
    const char *task;             /* for the progress; NULL shows none */
    bool prompts_only;            /* of a decoder, which is far quicker */
    const hn_record *more_inputs; /* for the model alone, with each of the picks; may be NULL */
} hn_verdict_request;

typedef struct hn_batch_findings {
    bool batched, padded; /* whether the budget was tried so */
    bool depends;         /* an answer depends on the others in its batch */
} hn_batch_findings;

typedef struct hn_verdict {
    size_t samples;
    hn_comparison comparison; /* of the outputs, element by element */
    const hn_reading *readings;
    size_t reading_count;
    const hn_reading *worst; /* of those that are enforced, or NULL */
    hn_batch_findings batches;

    bool within;
    const char *objection; /* why it is not, if no reading says so */
    double used;           /* the share of the budget */
    double with_margin;    /* the same with a margin for other samples */
    double error;          /* for ranking layers: it adds up over them */
    bool cut_short;        /* by the deadline */
} hn_verdict;

/* Fails only if a model does not run. The verdict lives in `arena`. */
hone_status hn_judge_model(hn_judge *judge, hn_arena *arena, hn_model_to_judge to_judge,
                           hn_verdict_request request, hn_verdict *out, hone_error *err);

/* All that a verdict rests on, in the user's terms. */
const char *hn_verdict_words(hn_arena *arena, const hn_verdict *verdict);

/* Flags that make the budget wide enough for it, as in "--max-kl 0.02"; "" if none would. */
const char *hn_verdict_flags(hn_arena *arena, const hn_verdict *verdict);

#endif
