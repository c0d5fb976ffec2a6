/* ONNX Runtime runs a DequantizeLinear of a constant in every call, but computes a Cast and a Mul
 * once, as it loads the model. Spelled that way, the readers are as fast as they were. */
#include "quant/emit/from_codes.h"

/* The scales or zero points, as floats that broadcast along their axis. */
static hn_value *along_axis(hn_rounded_constant c, const hn_value *numbers)
{
    hn_arena *arena = c.value->graph->model->arena;
    const hn_tensor *from = hn_constant(numbers);
    int rank = from->count > 1 ? hn_constant(c.codes)->rank - c.scaling.axis : 0;
    int64_t *dims = HN_ARRAY(arena, int64_t, (size_t)rank + 1);
    for (int i = 0; i < rank; i++)
        dims[i] = i == 0 ? (int64_t)from->count : 1;
    hn_tensor *tensor = hn_tensor_new(arena, HN_FLOAT, rank, dims);
    for (size_t i = 0; i < from->count; i++)
        hn_tensor_set_double(tensor, i, hn_tensor_double(from, i));
    return hn_make_constant(numbers, "real", tensor);
}

static bool is_all_zero(const hn_tensor *tensor)
{
    for (size_t i = 0; i < tensor->count; i++)
        if (hn_tensor_int(tensor, i) != 0)
            return false;
    return true;
}

static hn_value *insert(hn_place place, const hn_value *base, const char *role, hn_op op,
                        hn_value *a, hn_value *b)
{
    return hn_insert_node(place, op, a, b, hn_make_value(place.graph, base, role));
}

hn_value *hn_insert_gains(hn_place place, hn_op op, const hn_weight *weight, hn_value *floats)
{
    const hn_value *base = weight->value;
    for (int axis = 0; axis < 2; axis++) {
        bool of_filters = axis == weight->filter_axis;
        const float *gains = of_filters ? weight->filter_gains : weight->input_gains;
        if (!gains)
            continue;
        const int64_t dims[] = {(int64_t)(of_filters ? weight->filters : weight->inputs), 1};
        hn_tensor *tensor = hn_tensor_new(base->graph->model->arena, HN_FLOAT, 2 - axis, dims);
        for (size_t i = 0; i < tensor->count; i++)
            hn_tensor_set_double(tensor, i, gains[i]);
        floats = insert(place, base, "scaled", op, floats, hn_make_constant(base, "gains", tensor));
    }
    return floats;
}

void hn_compute_from_codes(hn_rounded_constant c)
{
    hn_value *value = c.value;
    if (value->removed || value->use_count == 0)
        return;
    hn_place place = {value->graph, value->graph->first};
    hn_value *y =
        hn_with_int(insert(place, value, "codes", HN_OP_Cast, c.codes, NULL), "to", HN_FLOAT);
    if (!is_all_zero(hn_constant(c.scaling.zero_point)))
        y = insert(place, value, "steps", HN_OP_Sub, y, along_axis(c, c.scaling.zero_point));
    y = insert(place, value, "rounded", HN_OP_Mul, y, along_axis(c, c.scaling.scale));
    if (c.weight)
        y = hn_insert_gains(place, HN_OP_Div, c.weight, y);
    if (c.transposed)
        y = insert(place, value, "turned", HN_OP_Transpose, y, NULL);
    hn_value_redirect_readers(value, y);
    hn_drop_constant(value);
}
