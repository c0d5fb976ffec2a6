/* A model as providers get it: sorted, with its functions inlined and its types inferred. */
#ifndef HN_ANALYSIS_PREPARED_H
#define HN_ANALYSIS_PREPARED_H

#include "ir/model.h"

typedef struct hn_prepared {
    hn_arena *arena;
    hn_model *model;
    HN_VEC(hn_node *) nodes; /* those of subgraphs too, each after its owner */
    bool *folded;            /* for each: the runtime computes it once, as it loads the model */
    hn_map places;
    const char *invalid;    /* what inference proves wrong with the model, or NULL */
    const char *name_clash; /* a message if two nodes of one graph share a name, or NULL */
} hn_prepared;

/* Works on a copy that lives as long as `arena`. The model must have passed hn_model_check(). */
hone_status hn_prepared_make(hn_arena *arena, const hn_model *model, hn_prepared *out,
                             hone_error *err);

/* Its place in `nodes`. */
size_t hn_prepared_index(const hn_prepared *prepared, const hn_node *node);

/* Whether the value is an initializer by the time that a provider sees it. */
bool hn_prepared_is_constant(const hn_prepared *prepared, const hn_value *value);

#endif
