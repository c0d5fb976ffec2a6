/* What the user allows a model to lose. A zeroed one is the default budget. */
#ifndef HN_QUALITY_BUDGET_H
#define HN_QUALITY_BUDGET_H

#include "hone/measure.h"
#include "os/path.h"

typedef enum hn_kind {
    HN_KIND_CLASSES,       /* scores of classes that exclude each other */
    HN_KIND_PROBABILITIES, /* independent ones, as of a mask */
    HN_KIND_EMBEDDING,
    HN_KIND_QUANTITY,
    HN_KIND_DECISION,
    HN_KIND_STATE, /* or a cache */
    HN_KIND_COUNT
} hn_kind;

extern const char *const hn_kind_names[HN_KIND_COUNT];

/* The table of measures. Each row has an id, and the hn_measure that some file here defines. */
#define HN_MEASURE_TABLE(ROW)                       \
    ROW(HN_MEASURE_KL, hn_measure_kl)               \
    ROW(HN_MEASURE_BINARY_KL, hn_measure_binary_kl) \
    ROW(HN_MEASURE_EMBEDDING, hn_measure_embedding) \
    ROW(HN_MEASURE_QUANTITY, hn_measure_quantity)   \
    ROW(HN_MEASURE_RANK, hn_measure_rank)           \
    ROW(HN_MEASURE_CHANGED, hn_measure_changed)     \
    ROW(HN_MEASURE_COSINE, hn_measure_cosine)       \
    ROW(HN_MEASURE_ACCURACY, hn_measure_accuracy)   \
    ROW(HN_MEASURE_METRIC, hn_measure_metric)       \
    ROW(HN_MEASURE_CUSTOM, hn_measure_custom)

#define HN_MEASURE_ID(id, measure) id,
typedef enum hn_measure_id { HN_MEASURE_TABLE(HN_MEASURE_ID) HN_MEASURE_COUNT } hn_measure_id;

typedef struct hn_stated_kind {
    const char *output;
    hn_kind kind;
    bool picks_token; /* the classes are the tokens of the input, as for the start of an answer */
} hn_stated_kind;

typedef struct hn_budget {
    bool stated[HN_MEASURE_COUNT];
    double limits[HN_MEASURE_COUNT]; /* where they are stated, as their flags take them */
    HN_VEC(hn_stated_kind) kinds;
    double share; /* of the limits, for one part of a model; 0 stands for all */
    hone_measure_fn *custom;
    void *custom_user;
} hn_budget;

/* Whether any limit is. */
bool hn_budget_is_stated(const hn_budget *budget);

/* Whether a measure of the whole model takes the place of those that suit the outputs. */
bool hn_budget_replaces_default(const hn_budget *budget);

/* The flag of the first stated limit, without its dashes, or NULL. */
const char *hn_budget_flag(const hn_budget *budget);

/* Its kind is HN_KIND_COUNT if none is stated. */
hn_stated_kind hn_budget_stated(const hn_budget *budget, const char *output);
hn_kind hn_budget_kind(const hn_budget *budget, const char *output);

hn_strings hn_budget_states(hn_arena *arena, const hn_budget *budget);

#endif
