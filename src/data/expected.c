#include "data/expected.h"

#include <math.h>

#include "data/convert.h"
#include "data/formats/npz.h"
#include "data/formats/readers.h"
#include "tensor/walk.h"

typedef struct {
    const char *name;
    hn_array array;
    size_t per_sample; /* elements */
} stored_output;

struct hn_expected {
    const hn_dataset *dataset;
    hn_model_inputs outputs;
    HN_VEC(stored_output) arrays;
};

static size_t elements_from(const hn_array *array, int first_axis)
{
    return hn_dims_count(array->dims, first_axis, array->rank);
}

/* An array called "y" may hold labels, which a model need not get right, or its expected output.
 * Labels are names or whole numbers. */
static bool holds_labels(hn_arena *arena, const stored_output *stored)
{
    static const char *const keys[] = {HN_LABEL_KEYS};
    bool is_key = false;
    for (size_t i = 0; i < HN_COUNT(keys); i++)
        is_key = is_key || hn_streq(stored->name, keys[i]);
    if (!is_key || !hn_dtype_is_float(stored->array.dtype))
        return is_key;
    const size_t most_read = 4096, all = elements_from(&stored->array, 0);
    int64_t count = (int64_t)(all < most_read ? all : most_read);
    const hn_tensor *first;
    if (hn_array_read(&stored->array, 0, 1, &count, arena, &first, NULL) != HONE_OK)
        return false;
    for (size_t i = 0; i < first->count; i++)
        if (hn_tensor_double(first, i) != trunc(hn_tensor_double(first, i)))
            return false;
    return true;
}

static hone_status find_arrays(hn_arena *arena, hn_expected *expected, hone_error *err)
{
    const hn_dataset *dataset = expected->dataset;
    hn_members members = *dataset->arrays;
    for (size_t i = 0; i < members.count; i++) {
        stored_output stored = {.name = members.items[i].key};
        const hn_model_input *output = hn_model_inputs_find(&expected->outputs, stored.name);
        if (!output || output->type->inner)
            continue;
        if (hn_array_open(arena, members.items[i].stream, &stored.array, err) != HONE_OK)
            return hn_fail(err, HONE_ERROR_DATA, "array '%s': %s", stored.name, hn_message(err));
        bool by_rows = stored.array.rank > 0 && (size_t)stored.array.dims[0] == dataset->rows &&
                       dataset->rows >= dataset->count * dataset->batch;
        stored.per_sample = by_rows ? elements_from(&stored.array, 1) * dataset->batch
                                    : elements_from(&stored.array, 0) / dataset->count;
        if (!holds_labels(arena, &stored))
            HN_PUSH(arena, expected->arrays, stored);
    }
    return HONE_OK;
}

static hone_status in_data(const hn_expected *expected, hone_status status, hone_error *err)
{
    if (status == HONE_OK)
        return status;
    return hn_fail(err, status, "cannot use '%s': %s", expected->dataset->path, hn_message(err));
}

hone_status hn_expected_open(hn_arena *arena, const hn_model *model, const hn_dataset *dataset,
                             const hn_expected **out, hone_error *err)
{
    hn_expected *expected = HN_NEW(arena, hn_expected);
    *out = expected;
    expected->dataset = dataset;
    for (size_t i = 0; i < model->graph->outputs.count; i++) {
        const hn_graph_output *output = model->graph->outputs.items[i];
        const hn_type *type = output->type ? output->type : &hn_unknown_type;
        /* The runtime does not hold outputs to their declared shapes. */
        if (type->kind == HN_TYPE_TENSOR)
            type = hn_tensor_type(arena, type->dtype, (hn_shape){0});
        HN_PUSH(arena, expected->outputs, (hn_model_input){output->use.value->name, type, true});
    }
    if (!dataset || !dataset->arrays)
        return HONE_OK;
    return in_data(expected, find_arrays(arena, expected, err), err);
}

/* What does not fit the actual output keeps its own type or size, for the comparison to name. */
static hone_status read_array(const stored_output *stored, size_t sample, const hn_tensor *actual,
                              hn_arena *arena, const hn_tensor **out, hone_error *err)
{
    int64_t count = (int64_t)stored->per_sample;
    bool fits = actual->count == stored->per_sample;
    HN_TRY(hn_array_read(&stored->array, sample * stored->per_sample, fits ? actual->rank : 1,
                         fits ? actual->dims : &count, arena, out, err));
    const hn_tensor *converted;
    if (hn_convert_data(arena, *out, actual->dtype, &converted, NULL) == HONE_OK)
        *out = converted;
    return HONE_OK;
}

hone_status hn_expected_read(const hn_expected *expected, size_t sample, const hn_record *actual,
                             hn_arena *arena, hn_record *out, hone_error *err)
{
    *out = (hn_record){0};
    const hn_dataset *dataset = expected->dataset;
    if (!dataset)
        return HONE_OK;
    if (dataset->folders)
        return in_data(
            expected,
            hn_test_data_outputs(arena, dataset->folders[sample], &expected->outputs, out, err),
            err);
    for (size_t i = 0; i < expected->arrays.count; i++) {
        const stored_output *stored = &expected->arrays.items[i];
        const hn_datum *given = hn_record_find(actual, stored->name);
        const hn_tensor *tensor;
        if (!given || given->kind != HN_TYPE_TENSOR)
            continue;
        HN_TRY(
            in_data(expected, read_array(stored, sample, given->tensor, arena, &tensor, err), err));
        HN_PUSH(arena, *out, (hn_entry){stored->name, hn_datum_of(tensor)});
    }
    return HONE_OK;
}
