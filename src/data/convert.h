/* Data as it was saved, in the type that a model takes. */
#ifndef HN_DATA_CONVERT_H
#define HN_DATA_CONVERT_H

#include "os/path.h"
#include "tensor/tensor.h"

/* Floats may be rounded; any other change of a value is refused. HN_UNDEFINED takes any type. */
hone_status hn_convert_data(hn_arena *arena, const hn_tensor *tensor, hn_dtype dtype,
                            const hn_tensor **out, hone_error *err);

/* Adds each element to `out`. None, unless they are strings or of a plain type. */
void hn_add_as_texts(hn_arena *arena, const hn_tensor *tensor, hn_strings *out);

#endif
