/* The search for the plan that gives the fastest, or smallest, model within the budget. */
#ifndef HN_SEARCH_SEARCH_H
#define HN_SEARCH_SEARCH_H

#include "search/plan.h"
#include "search/workload.h"

/* The models of a plan. They live as long as the arena that they were made in. */
typedef struct hn_made {
    const hn_model *optimized; /* NULL if the plan leaves the graph as it is */
    bool fired[HN_CAP_COUNT];
    bool verified;   /* every rewrite was, */
    bool banned;     /* and some were left out */
    bool unfinished; /* for lack of time, without being found wrong */

    const hn_model *quantized; /* NULL for a float plan, or if there is nothing to quantize */
    hn_strings layers;         /* that it has quantized */
    bool would_grow;           /* so there is no quantized model */
    bool is_rough;             /* it can be timed, but must be made again to be judged */

    /* The maker's records, which a search never reads. */
    struct hn_optimization *optimization;
    struct hn_quantization *quantization;
} hn_made;

static inline const hn_model *hn_made_model(const hn_made *made, const hn_model *original)
{
    return made->quantized ? made->quantized : made->optimized ? made->optimized : original;
}

/* How a search gets its models. Only what is made `for_delivery` is verified, and logs its work. */
typedef struct hn_maker {
    void *user;
    /* Why the user's flags rule the precision out, or NULL. */
    const char *(*refusal)(void *user, hn_arena *arena, hn_precision precision);
    hone_status (*optimize)(void *user, hn_arena *arena, const hn_plan *plan, bool for_delivery,
                            hn_made *made, hone_error *err);
    /* These two go on from `made->optimized`, or without one from the original. */
    hone_status (*quantize)(void *user, hn_arena *arena, const hn_plan *plan, hn_model_use use,
                            hn_made *made, hone_error *err);
    hone_status (*open_layers)(void *user, hn_arena *arena, const hn_plan *plan,
                               const hn_made *made, bool widens, hn_layers *out, hone_error *err);
    /* Runs the model in another process. Gives how it crashed, or NULL. */
    const char *(*screen)(void *user, hn_arena *arena, const hn_model *model);
} hn_maker;

typedef enum hn_hardware { HN_ON_CPU, HN_ON_GPU, HN_ON_NPU } hn_hardware;

typedef struct hn_search_request {
    const hn_model *original;
    /* With auto it tries all that may be best. With another it chooses only the tunable
     * capabilities and, under a stated budget, the layers that stay in float. */
    hn_precision precision;
    bool for_size;

    const char *provider;
    hn_hardware hardware;
    bool on_cpu_provider;

    /* What the user has stated, and the search leaves as it is. */
    bool no_optimize, no_verify, asks_for_rewrites;
    hn_level level;
    bool capability_stated[HN_CAP_COUNT];
    bool range_stated, equalization_stated, op_types_stated, scale_stated, float_channels_stated;
} hn_search_request;

typedef struct hn_candidate {
    hn_plan plan;
    const char *name;
    const char *outcome; /* "chosen", or why not */
    const char *problem; /* why it could not be made or run */
    uint64_t bytes, nodes;
    bool judged;
    hn_verdict verdict;
    double time; /* of a run, where the input's is 1; NaN if it was not timed */

    /* The search's own. */
    hone_status status; /* of the problem */
    bool is_empty;      /* the problem is that it has nothing to quantize */
    hn_arena *store;    /* of the models; NULL once they are dropped */
    hn_made made;
    uint64_t hash; /* of its model */
    bool screened;
    hn_arena *loaded; /* of the session; NULL while there is none */
    hn_session *session;
    int warm_runs[HN_MOST_PHASES];
    double latency[HN_MOST_PHASES];   /* in seconds, as it was last timed */
    bool timed_with_input, is_slower; /* it was timed beside the input, and is slower */
    bool was_offered;                 /* as the best so far */
} hn_candidate;

typedef struct hn_skipped {
    hn_precision precision;
    const char *reason;
} hn_skipped;

/* Everything here lives as long as the search's arena. */
typedef struct hn_search_result {
    const hn_candidate *chosen;
    hn_made made;
    hn_measured measured;
    const char *reason; /* for the choice, in plain words */

    /* The nearest candidate that is faster, or smaller, but was not allowed; or NULL. */
    const hn_candidate *next;
    const char *next_flags; /* that take it */
    const char *next_words; /* what it gains and costs */

    HN_VEC(hn_candidate *) candidates;
    HN_VEC(hn_skipped) skipped;
    hn_workload workload;
    bool cut_short; /* by the time limit */
    double seconds;
} hn_search_result;

/* Why the samples cannot judge a lossy model, or NULL. */
const char *hn_lack_of_evidence(hn_arena *arena, const hn_testbed *bed);

/* Where nothing can be timed it takes the provider's usual recipe. It fails if the input or a
 * stated precision cannot be made or run. */
hone_status hn_search(hn_arena *arena, const hn_search_request *request, hn_maker maker,
                      hn_testbed *bed, hn_search_result *out, hone_error *err);

#endif
