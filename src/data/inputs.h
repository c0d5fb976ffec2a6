/* What a model asks to be fed. */
#ifndef HN_DATA_INPUTS_H
#define HN_DATA_INPUTS_H

#include "ir/sizes.h"

typedef struct hn_model_input {
    const char *name;
    const hn_type *type; /* as declared, with the sizes that the user fixed; never NULL */
    bool required;       /* it has no default */
} hn_model_input;

typedef HN_VEC(hn_model_input) hn_model_inputs;

/* `sizes` may be NULL, and has been checked. The types may point into the model. */
hn_model_inputs hn_model_inputs_of(hn_arena *arena, const hn_model *model, const hn_sizes *sizes);

/* NULL if there is none. */
const hn_model_input *hn_model_inputs_find(const hn_model_inputs *inputs, const char *name);

/* The nth of those without a default, or NULL. */
const hn_model_input *hn_model_inputs_required(const hn_model_inputs *inputs, size_t index);

/* NULL unless just one has no default. */
static inline const hn_model_input *hn_only_input(const hn_model_inputs *inputs)
{
    return hn_model_inputs_required(inputs, 1) ? NULL : hn_model_inputs_required(inputs, 0);
}

/* The tensors that a type holds, through any sequences, maps and optionals. */
const hn_type *hn_type_leaf(const hn_type *type);

/* The same containers around another leaf. */
const hn_type *hn_type_with_leaf(hn_arena *arena, const hn_type *type, const hn_type *leaf);

/* The elements in the axes from `first` on, where an open one counts as 1. -1 if it overflows. */
int64_t hn_fixed_count(hn_shape shape, int first);

#endif
