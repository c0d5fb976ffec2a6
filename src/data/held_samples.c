#include "data/held_samples.h"

#include "data/convert.h"
#include "data/formats/cell.h"
#include "os/path.h"
#include "tensor/layout.h"

typedef struct {
    const hn_held_samples *held;
    const hn_model_inputs *inputs;
} source;

hone_status hn_held_samples_add(hn_arena *arena, hn_held_samples *held, size_t sample,
                                const char *name, const hn_tensor *tensor, hone_error *err)
{
    size_t count = held->records.count;
    if (sample > count)
        return hn_fail(err, HONE_ERROR_ARGUMENT, "sample %zu cannot come before sample %zu", sample,
                       count);
    if (sample < count && hn_record_find(&held->records.items[sample], name))
        return hn_fail(err, HONE_ERROR_ARGUMENT, "sample %zu has '%s' already", sample, name);
    hn_record record = sample < count ? held->records.items[sample] : (hn_record){0};
    HN_PUSH(arena, record, (hn_entry){hn_strdup(arena, name), hn_datum_of(tensor)});
    if (sample < count)
        held->records.items[sample] = record;
    else
        HN_PUSH(arena, held->records, record);
    return HONE_OK;
}

/* Gives the tensor a batch axis if it lacks just that. */
static hone_status fit_shape(hn_arena *arena, const hn_model_input *input, const hn_tensor **tensor,
                             hone_error *err)
{
    const hn_type *type = input->type->kind == HN_TYPE_OPTIONAL ? input->type->inner : input->type;
    const hn_tensor *given = *tensor;
    if (type->shape.rank == given->rank + 1) {
        int64_t *dims = HN_ARRAY(arena, int64_t, type->shape.rank);
        for (int i = 0; i < type->shape.rank; i++)
            dims[i] = i ? given->dims[i - 1] : 1;
        *tensor = hn_tensor_reshaped(arena, given, type->shape.rank, dims);
    }
    hn_shape shape = hn_type_of_tensor(arena, *tensor)->shape;
    if (!hn_type_contradicts(hn_tensor_type(arena, HN_UNDEFINED, shape), type))
        return HONE_OK;
    return hn_fail(err, HONE_ERROR_DATA, "it is %s, and the model takes %s",
                   hn_type_string(arena, hn_type_of_tensor(arena, given)),
                   hn_type_string(arena, input->type));
}

static hone_status take_inputs(hn_arena *arena, const hn_record *given,
                               const hn_model_inputs *inputs, size_t index, bool converts,
                               hn_record *out, hone_error *err)
{
    for (size_t i = 0; i < given->count; i++) {
        const hn_model_input *input = hn_model_inputs_find(inputs, given->items[i].name);
        if (!input)
            continue;
        const hn_tensor *tensor = given->items[i].datum.tensor;
        hone_status status = fit_shape(arena, input, &tensor, err);
        if (status == HONE_OK && converts)
            status = hn_convert_data(arena, tensor, hn_type_leaf(input->type)->dtype, &tensor, err);
        if (status != HONE_OK)
            return hn_fail(err, status, "input '%s' of sample %zu: %s", input->name, index,
                           hn_message(err));
        HN_PUSH(arena, *out, (hn_entry){input->name, hn_datum_of(tensor)});
    }
    return HONE_OK;
}

hone_status hn_fit_sample(hn_arena *arena, const hn_record *given, const hn_model_inputs *inputs,
                          size_t index, hn_record *out, hone_error *err)
{
    return take_inputs(arena, given, inputs, index, true, out, err);
}

static hone_status read_sample(void *state, size_t index, hn_arena *arena, hn_record *out,
                               hone_error *err)
{
    const source *from = state;
    return hn_fit_sample(arena, &from->held->records.items[index], from->inputs, index, out, err);
}

static hone_status check_sample(const source *from, size_t index, hone_error *err)
{
    hn_arena *scratch = hn_arena_new();
    hn_record taken = {0};
    const hn_record *records = from->held->records.items;
    hone_status status =
        take_inputs(scratch, &records[index], from->inputs, index, false, &taken, err);
    hn_arena_free(scratch);
    for (size_t i = 0; status == HONE_OK && i < from->inputs->count; i++) {
        const hn_model_input *input = &from->inputs->items[i];
        if (input->required && hn_record_find(&records[0], input->name) &&
            !hn_record_find(&records[index], input->name))
            return hn_fail(err, HONE_ERROR_DATA, "sample %zu lacks the input '%s'", index,
                           input->name);
    }
    return status;
}

static hone_status check_names(hn_arena *arena, const source *from, hone_error *err)
{
    const hn_record *first = &from->held->records.items[0];
    hn_strings given = {0}, spare = {0};
    for (size_t i = 0; i < first->count; i++) {
        hn_strings *list =
            hn_model_inputs_find(from->inputs, first->items[i].name) ? &given : &spare;
        HN_PUSH(arena, *list, first->items[i].name);
    }
    return hn_check_spare_keys(arena, "array", spare, hn_missing_inputs(arena, from->inputs, given),
                               given.count > 0, err);
}

static hone_status read_field(void *from, size_t field, hn_arena *arena, hn_strings *out,
                              hone_error *err)
{
    const hn_held_samples *held = ((const source *)from)->held;
    const char *name = held->records.items[0].items[field].name;
    for (size_t i = 0; i < held->records.count; i++) {
        const hn_tensor *tensor = hn_record_tensor(&held->records.items[i], name);
        if (!tensor)
            return hn_fail(err, HONE_ERROR_DATA, "sample %zu has nothing called '%s'", i, name);
        if (tensor->count == 1 || hn_title_role(name, true) == HN_ROW_ID)
            hn_add_as_texts(arena, tensor, out);
    }
    return HONE_OK;
}

static hone_status read_labels(void *from, hn_arena *arena, const hn_tensor **out, hone_error *err)
{
    const hn_held_samples *held = ((const source *)from)->held;
    hn_tensor *all = NULL;
    size_t count = held->records.count;
    for (size_t i = 0; i < count; i++) {
        const hn_datum *labels = hn_record_find(&held->records.items[i], "labels");
        if (!labels)
            return hn_fail(err, HONE_ERROR_DATA, "sample %zu has nothing called 'labels'", i);
        const hn_tensor *own = labels->tensor;
        if (!all) /* flat, since a matrix of labels could pass for one-hot rows */
            all = hn_tensor_new(arena, own->dtype, 1, (int64_t[]){(int64_t)(count * own->count)});
        if (own->dtype != all->dtype || own->count * count != all->count ||
            !hn_dtype_is_movable(own->dtype))
            return hn_fail(err, HONE_ERROR_DATA,
                           "the labels of sample %zu are %s; all need the type and the count of "
                           "the first",
                           i, hn_type_string(arena, hn_type_of_tensor(arena, own)));
        hn_tensor_copy(all, i * own->count, own, 0, own->count);
    }
    *out = all;
    return HONE_OK;
}

hone_status hn_held_dataset_open(hn_arena *arena, const hn_held_samples *held,
                                 const hn_model_inputs *inputs, hn_dataset *out, hone_error *err)
{
    source *from = HN_NEW(arena, source);
    *from = (source){held, inputs};
    size_t count = held->records.count;
    HN_TRY(check_names(arena, from, err));
    for (size_t i = 0; i < count; i++)
        HN_TRY(check_sample(from, i, err));
    *out = (hn_dataset){.count = count,
                        .read = read_sample,
                        .source = from,
                        .rows = count,
                        .batch = 1,
                        .read_labels = read_labels,
                        .read_field = read_field};
    for (size_t i = 0; i < held->records.items[0].count; i++) {
        const char *name = held->records.items[0].items[i].name;
        HN_PUSH(arena, out->fields,
                (hn_data_field){name, hn_model_inputs_find(inputs, name) != NULL});
    }
    return HONE_OK;
}
