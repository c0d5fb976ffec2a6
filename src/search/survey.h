/* Where a float model's time and bytes are, which tells the search what is worth trying. */
#ifndef HN_SEARCH_SURVEY_H
#define HN_SEARCH_SURVEY_H

#include "runtime/session.h"

typedef enum hn_work { HN_WORK_OTHER, HN_WORK_CONV, HN_WORK_PRODUCT, HN_WORK_LOOKUP } hn_work;

typedef struct hn_surveyed {
    const char *name, *op_type;
    hn_work work;     /* HN_WORK_OTHER for any node without float weights */
    uint64_t weights; /* their count */
    bool is_thin;     /* a product of so few rows that reading its weights is the work */
    bool is_narrow;   /* a convolution over so few channels that integer kernels idle */
    double share;     /* of the time */
} hn_surveyed;

typedef struct hn_survey {
    HN_VEC(hn_surveyed *) nodes;
    hn_map by_name;
    bool profiled;              /* else the shares are those of the weights */
    double conv, product, thin; /* shares of the time */
    uint64_t weights, table_weights;
} hn_survey;

/* Profiles the graph as it is written, on the CPU, so that each time has a node of the model's.
 * `inputs` may be NULL. A model that `is_slow` is run only once. */
hn_survey hn_survey_take(hn_arena *arena, const hn_runtime *runtime, const hn_model *model,
                         const hn_record *inputs, bool is_slow);

/* Of the time. `op_types` are words between spaces. */
double hn_survey_share(const hn_survey *survey, const char *op_types);

/* NULL if there is no such node. */
const hn_surveyed *hn_survey_find(const hn_survey *survey, const char *name);

#endif
