/* A model as providers meet it: sorted, with its functions inlined and its types inferred. */
#ifndef HN_ANALYSIS_SUBJECT_H
#define HN_ANALYSIS_SUBJECT_H

#include "ir/model.h"

typedef struct hn_subject {
    hn_arena *arena;
    hn_model *model;
    HN_VEC(hn_node *) nodes; /* those of subgraphs too, each after its owner */
    bool *folded;            /* for each: the runtime computes it once, as it loads the model */
    hn_map places;
    const char *invalid;   /* what inference proves wrong with the model, or NULL */
    const char *namesakes; /* a message if two nodes of one graph share a name, or NULL */
} hn_subject;

/* Works on a copy that lives as long as `arena`. The model must have passed hn_model_check(). */
hone_status hn_subject_make(hn_arena *arena, const hn_model *model, hn_subject *out,
                            hone_error *err);

/* Its place in `nodes`. */
size_t hn_subject_index(const hn_subject *subject, const hn_node *node);

/* Whether the value is an initializer by the time that a provider sees it. */
bool hn_subject_is_constant(const hn_subject *subject, const hn_value *value);

#endif
