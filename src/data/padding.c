#include "data/padding.h"

#include "data/generate/usage.h"
#include "tensor/layout.h"

hn_mask hn_mask_of(const hn_model_input *input, const hn_value *value)
{
    const double very_negative = -10000;
    const hn_type *type = input->type;
    if (type->kind != HN_TYPE_TENSOR || type->shape.rank != 2 || !hn_dtype_is_plain(type->dtype))
        return (hn_mask){0};
    hn_arena *scratch = hn_arena_new();
    hn_usage usage = hn_usage_of(scratch, value, type->dtype);
    hn_arena_free(scratch);
    if (usage.role == HN_ROLE_ADDITIVE_MASK)
        return (hn_mask){input, 0, very_negative};
    return (hn_mask){usage.role == HN_ROLE_MASK ? input : NULL, !usage.inverted, usage.inverted};
}

const hn_tensor *hn_mask_tensor(hn_mask mask, const hn_record *inputs)
{
    const hn_tensor *tensor = mask.input ? hn_record_tensor(inputs, mask.input->name) : NULL;
    return tensor && tensor->rank == 2 ? tensor : NULL;
}

bool hn_mask_shows(hn_mask mask, const hn_tensor *tensor, size_t index)
{
    double element = hn_tensor_double(tensor, index);
    return mask.hidden < 0 ? element > -1 : element != mask.hidden;
}

bool hn_mask_pads(hn_mask mask, const hn_tensor *tensor)
{
    size_t length = (size_t)tensor->dims[1], hidden = 0;
    for (size_t row = 0; row < tensor->count; row += length) {
        size_t stretches = 0;
        bool showed = false;
        for (size_t i = 0; i < length; i++) {
            bool shows = hn_mask_shows(mask, tensor, row + i);
            stretches += shows && !showed;
            hidden += !shows;
            showed = shows;
        }
        if (stretches != 1)
            return false;
    }
    return hidden > 0;
}

int64_t hn_unpadded_length(hn_mask mask, const hn_record *inputs)
{
    const hn_tensor *tensor = hn_mask_tensor(mask, inputs);
    if (!tensor || hn_dim_is_fixed(mask.input->type->shape.dims[1]))
        return 0;
    if (!hn_mask_pads(mask, tensor))
        return tensor->dims[1];
    int64_t length = 0;
    for (size_t i = 0; i < tensor->count; i++) {
        int64_t end = (int64_t)i % tensor->dims[1] + 1;
        length = end > length && hn_mask_shows(mask, tensor, i) ? end : length;
    }
    return length;
}

const hn_tensor *hn_tensor_resized(hn_arena *arena, const hn_tensor *tensor, int axis, int64_t size,
                                   double fill)
{
    if (size <= tensor->dims[axis])
        return size < tensor->dims[axis] ? hn_tensor_slice(arena, tensor, axis, 0, size) : tensor;
    int64_t *dims = HN_COPY(arena, int64_t, tensor->dims, tensor->rank);
    dims[axis] = size - dims[axis];
    hn_tensor *rest = hn_tensor_filled(arena, tensor->dtype, tensor->rank, dims, fill);
    return hn_tensor_concat(arena, (const hn_tensor *const[]){tensor, rest}, 2, axis);
}

hn_record hn_pad_to(hn_arena *arena, const hn_model_inputs *declared, hn_mask mask,
                    const hn_record *inputs, int64_t length)
{
    int64_t before = hn_mask_tensor(mask, inputs)->dims[1];
    hn_record padded = *inputs;
    for (size_t i = 0; i < declared->count; i++) {
        const hn_model_input *input = &declared->items[i];
        const hn_tensor *tensor = hn_record_tensor(inputs, input->name);
        hn_shape shape = input->type->shape;
        if (!tensor || tensor->rank < 2 || tensor->dims[1] != before ||
            !hn_dtype_is_plain(tensor->dtype) || (shape.rank > 1 && hn_dim_is_fixed(shape.dims[1])))
            continue;
        double fill = input == mask.input ? mask.hidden : 0;
        padded = hn_record_with(arena, &padded, input->name,
                                hn_tensor_resized(arena, tensor, 1, length, fill));
    }
    return padded;
}
