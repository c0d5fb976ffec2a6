/* Types that hold for several values at once, or outside of the graph that they were proved in. */
#ifndef HN_INFER_MERGE_H
#define HN_INFER_MERGE_H

#include "infer/rule.h"

/* Which sizes carry over to the value that a type is meant for. */
typedef enum hn_trust {
    HN_TRUST_SCOPE,  /* those that mean the same throughout the value's graph */
    HN_TRUST_NAMED,  /* those without unknowns: within a sequence an unknown may vary */
    HN_TRUST_INPUT,  /* constants and true names, as a graph input declares them */
    HN_TRUST_FIXED,  /* constants */
    HN_TRUST_NOTHING /* not even the rank */
} hn_trust;

bool hn_dim_is_trusted(const hn_infer *in, const hn_value *owner, hn_dim dim, hn_trust trust);

/* What holds of `owner` if it has either type, with its own unknowns for the other sizes. The
 * result borrows from `room`. */
hn_type hn_type_merge(const hn_infer *in, const hn_value *owner, const hn_type *a, const hn_type *b,
                      hn_trust trust, hn_axes *room);

/* An output that has the given type, as far as that can be trusted. */
void hn_set_trusted(hn_infer *in, int output, const hn_type *type, hn_trust trust);

/* An output that is one of two values of inner graphs. */
void hn_set_either(hn_infer *in, int output, const hn_value *a, const hn_value *b);

/* An output that is a sequence or an optional. */
void hn_set_container(hn_infer *in, int output, hn_type_kind kind, const hn_type *inner);

#endif
