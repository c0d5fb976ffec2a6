/* Fixing sizes that a model leaves open. */
#ifndef HN_PASSES_SPECIALIZE_H
#define HN_PASSES_SPECIALIZE_H

#include "ir/sizes.h"

/* Puts the sizes into every declared type, and corrects those that inference then knows better. A
 * fixed shape also fixes the names that it covers. Unless `sizes` is empty, the model ends up
 * sorted and inferred. It fails as hn_sizes_check() does, or if the sizes make a node invalid;
 * after the latter the model can only be freed. */
hone_status hn_specialize(hn_model *model, const hn_sizes *sizes, hone_error *err);

#endif
