/* Sequences that are padded to one length, and the mask that tells padding from tokens. */
#ifndef HN_DATA_PADDING_H
#define HN_DATA_PADDING_H

#include "data/inputs.h"
#include "runtime/datum.h"

/* An input of the shape [batch, length]. */
typedef struct hn_mask {
    const hn_model_input *input; /* NULL if there is no mask */
    double shown, hidden;        /* its elements for a token, and for padding */
} hn_mask;

/* `input` is NULL unless the graph uses it as a mask. `value` is that input in an inferred model.
 */
hn_mask hn_mask_of(const hn_model_input *input, const hn_value *value);

/* NULL if the record lacks it, or it has another rank. */
const hn_tensor *hn_mask_tensor(hn_mask mask, const hn_record *inputs);

bool hn_mask_shows(hn_mask mask, const hn_tensor *tensor, size_t index);

/* Whether it hides something, and in each row only what lies before or after all tokens. */
bool hn_mask_pads(hn_mask mask, const hn_tensor *tensor);

/* The length without the padding that ends every row. 0 if the length cannot be changed. */
int64_t hn_unpadded_length(hn_mask mask, const hn_record *inputs);

/* Cuts or pads, at the end, every input that is as long as the mask. */
hn_record hn_pad_to(hn_arena *arena, const hn_model_inputs *declared, hn_mask mask,
                    const hn_record *inputs, int64_t length);

/* Cut or filled up at the end of the axis. For the plain types. */
const hn_tensor *hn_tensor_resized(hn_arena *arena, const hn_tensor *tensor, int axis, int64_t size,
                                   double fill);

#endif
