/* Replacing calls of local functions by their bodies. */
#ifndef HN_PASSES_INLINE_H
#define HN_PASSES_INLINE_H

#include "ir/model.h"

typedef enum hn_inlining {
    HN_INLINE_ALL,
    HN_SPARE_KERNELS /* the functions that stand in for hone's own, in a model that is to run */
} hn_inlining;

/* Counts the calls in *inlined, and drops the functions that nothing calls afterwards. A call stays
 * if its function means something else at the model's opsets, or would make the graph grow or nest
 * without measure. A sorted model stays sorted; what is new is bound, and not inferred. After a
 * failure, such as recursion, the model can only be freed. */
hone_status hn_inline_functions(hn_model *model, hn_inlining which, size_t *inlined,
                                hone_error *err);

#endif
