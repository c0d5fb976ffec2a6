/* Operators that the runtime lacks: hone's own kernels, and those of the user's libraries. */
#ifndef HN_RUNTIME_OPERATORS_H
#define HN_RUNTIME_OPERATORS_H

#include "ir/model.h"
#include "os/system.h"
#include "runtime/runtime.h"

#define HN_KERNELS_LIBRARY HN_LIBRARY_PREFIX "hone_kernels" HN_LIBRARY_SUFFIX

/* The bytes of that library. hone itself runs the same code, linked in, and so never loads a file
 * that came with a model. */
hn_bytes hn_kernels_library(void);

bool hn_uses_kernels(const hn_model *model);

/* Every later session gets the operators of these libraries. Fails if one cannot be loaded. */
hone_status hn_runtime_add_operators(const hn_runtime *runtime, hn_strings libraries,
                                     hone_error *err);

#endif
