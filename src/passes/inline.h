/* Replacing calls of local functions by their bodies. */
#ifndef HN_PASSES_INLINE_H
#define HN_PASSES_INLINE_H

#include "ir/model.h"

/* Counts the calls in *inlined, and drops the functions that nothing calls afterwards. A call stays
 * if its function means something else at the model's opsets, or would make the graph grow or nest
 * without measure. A sorted model stays sorted; what is new is bound, and not inferred. After a
 * failure, such as recursion, the model can only be freed. */
hone_status hn_inline_functions(hn_model *model, size_t *inlined, hone_error *err);

#endif
