/* What a graph demands of its symbolic sizes in order to run, and to compute something. */
#ifndef HN_DATA_GENERATE_RELATIONS_H
#define HN_DATA_GENERATE_RELATIONS_H

#include "ir/model.h"

/* In order of importance. */
typedef enum hn_relation_kind {
    HN_AT_LEAST,        /* a >= b: no tensor is empty */
    HN_EQUALS,          /* a == b */
    HN_EQUALS_IF_TAKEN, /* the same in a subgraph, which may not run */
    HN_ROOMY,           /* a >= b: a sliding window has somewhere to slide */
    HN_RELATION_KINDS
} hn_relation_kind;

typedef struct hn_relation {
    hn_relation_kind kind;
    hn_dim a, b;
} hn_relation;

typedef HN_VEC(hn_relation) hn_relations;

/* Of an inferred model, the important ones first, and each once. */
hn_relations hn_relations_of(hn_arena *arena, const hn_model *model);

/* A negative axis counts from the end. False if the value, its rank or that axis is missing. */
bool hn_axis_size(const hn_value *value, int64_t axis, hn_dim *out);

#endif
