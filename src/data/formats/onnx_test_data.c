/* ONNX's own test data: a protobuf file for each input. */
#include <stdlib.h>

#include "data/convert.h"
#include "data/formats/readers.h"
#include "format/format.h"
#include "format/wire.h"
#include "os/path.h"
#include "tensor/layout.h"

/* SequenceProto and OptionalProto number their fields alike. */
enum { HELD_TENSOR = 3, HELD_SEQUENCE = 5, HELD_MAP = 6, HELD_OPTIONAL = 7 };
enum { MAP_INTEGER_KEYS = 3, MAP_STRING_KEYS = 4, MAP_VALUES = 5 };

typedef struct {
    const hn_model_inputs *inputs;
    hn_strings folders;
} data_sets;

static hone_status decode(hn_arena *arena, hn_bytes bytes, const hn_type *type, hn_datum *out,
                          hone_error *err);

static hone_status not_a(const hn_type *type, hn_arena *arena, hone_error *err)
{
    return hn_fail(err, HONE_ERROR_DATA, "it is damaged, or does not hold a %s",
                   hn_type_string(arena, type));
}

static hone_status decode_items(hn_arena *arena, hn_bytes bytes, const hn_type *type, hn_datum *out,
                                hone_error *err)
{
    HN_VEC(hn_datum) items = {0};
    for (hn_field field = {.rest = bytes}; field.rest.size > 0;) {
        if (hn_field_take(&field) != HN_WIRE_OK)
            return not_a(type, arena, err);
        if (field.number != HELD_TENSOR &&
            (field.number < HELD_SEQUENCE || field.number > HELD_OPTIONAL))
            continue;
        hn_datum item;
        HN_TRY(decode(arena, field.payload, type->inner, &item, err));
        HN_PUSH(arena, items, item);
    }
    *out = (hn_datum){.kind = type->kind,
                      .items = items.items,
                      .count = items.count,
                      .dtype = hn_type_leaf(type)->dtype};
    if (type->kind == HN_TYPE_OPTIONAL && items.count > 0)
        *out = items.items[0];
    return HONE_OK;
}

static const hn_tensor *decode_keys(hn_arena *arena, hn_bytes map, hn_dtype dtype, size_t count)
{
    hn_tensor *keys = hn_tensor_new(arena, dtype, 1, (int64_t[]){(int64_t)count});
    size_t found = 0;
    for (hn_field field = {.rest = map}; field.rest.size && hn_field_take(&field) == HN_WIRE_OK;) {
        if (dtype == HN_STRING && field.number == MAP_STRING_KEYS && found < count)
            hn_tensor_strings(keys)[found++] = field.payload;
        uint64_t key;
        while (dtype == HN_INT64 && field.number == MAP_INTEGER_KEYS && found < count &&
               hn_varint_take(&field.payload, &key) == HN_WIRE_OK)
            hn_tensor_set_int(keys, found++, (int64_t)key);
    }
    return found == count ? keys : NULL;
}

/* The runtime's maps hold scalars. */
static hone_status decode_map(hn_arena *arena, hn_bytes bytes, const hn_type *type, hn_datum *out,
                              hone_error *err)
{
    hn_datum list;
    HN_TRY(decode_items(arena, hn_field_find(bytes, MAP_VALUES).payload, type, &list, err));
    hn_dtype dtype = type->inner->dtype;
    hn_tensor *values = hn_tensor_new(arena, dtype, 1, (int64_t[]){(int64_t)list.count});
    const hn_tensor *keys = decode_keys(arena, bytes, type->dtype, list.count);
    for (size_t i = 0; i < list.count; i++) {
        const hn_tensor *value = list.items[i].tensor;
        if (!value || value->count != 1 || !hn_dtype_is_movable(dtype))
            return not_a(type, arena, err);
        hn_tensor_copy(values, i, value, 0, 1);
    }
    *out = (hn_datum){.kind = HN_TYPE_MAP, .keys = keys, .tensor = values};
    return keys ? HONE_OK : not_a(type, arena, err);
}

static hone_status decode(hn_arena *arena, hn_bytes bytes, const hn_type *type, hn_datum *out,
                          hone_error *err)
{
    if (type->kind == HN_TYPE_MAP)
        return decode_map(arena, bytes, type, out, err);
    if (type->inner)
        return decode_items(arena, bytes, type, out, err);
    const hn_tensor *tensor;
    const char *name;
    HN_TRY(hn_tensor_decode(arena, bytes, &tensor, &name, err));
    HN_TRY(hn_convert_data(arena, tensor, type->dtype, &tensor, err));
    *out = hn_datum_of(tensor);
    return HONE_OK;
}

/* A tensor goes by its name if that is an input's, and all else by its number. */
static hone_status read_value(const hn_model_inputs *inputs, const char *role, const char *path,
                              size_t number, hn_arena *arena, hn_record *out, hone_error *err)
{
    enum { TENSOR_NAME = 8 };
    const hn_mapping *file;
    HN_TRY(hn_file_map(arena, path, &file, err));
    const char *name = hn_string_from(arena, hn_field_find(file->bytes, TENSOR_NAME).payload);
    const hn_model_input *input = hn_model_inputs_find(inputs, name);
    input = input ? input : hn_model_inputs_required(inputs, number);
    if (!input)
        return hn_fail(err, HONE_ERROR_DATA, "the model has no %s for it", role);
    if (hn_record_find(out, input->name))
        return hn_fail(err, HONE_ERROR_DATA, "%s '%s' is given twice", role, input->name);
    hn_datum datum;
    HN_TRY(decode(arena, file->bytes, input->type, &datum, err));
    const hn_type *given = datum.tensor ? hn_type_of_tensor(arena, datum.tensor) : NULL;
    if (given && input->type->kind == HN_TYPE_TENSOR && hn_type_contradicts(given, input->type))
        return hn_fail(err, HONE_ERROR_DATA, "it is %s, and %s '%s' takes %s",
                       hn_type_string(arena, given), role, input->name,
                       hn_type_string(arena, input->type));
    HN_PUSH(arena, *out, (hn_entry){input->name, datum});
    return HONE_OK;
}

static hone_status read_files(hn_arena *arena, const char *folder, const char *role,
                              const hn_model_inputs *values, hn_record *out, hone_error *err)
{
    for (size_t number = 0;; number++) {
        const char *name = hn_format(arena, "%s_%zu.pb", role, number);
        const char *path = hn_path_join(arena, folder, name);
        if (!hn_path_exists(path))
            return HONE_OK;
        if (read_value(values, role, path, number, arena, out, err) != HONE_OK)
            return hn_fail(err, HONE_ERROR_DATA, "%s/%s: %s", hn_path_name(folder), name,
                           hn_message(err));
    }
}

static hone_status read_sample(void *source, size_t index, hn_arena *arena, hn_record *out,
                               hone_error *err)
{
    const data_sets *sets = source;
    return read_files(arena, sets->folders.items[index], "input", sets->inputs, out, err);
}

hone_status hn_test_data_outputs(hn_arena *arena, const char *folder,
                                 const hn_model_inputs *outputs, hn_record *out, hone_error *err)
{
    return read_files(arena, folder, "output", outputs, out, err);
}

/* The names differ only in their numbers, and 10 comes after 9. */
static int by_number(const void *a, const void *b)
{
    const char *x = *(const char *const *)a, *y = *(const char *const *)b;
    return strlen(x) != strlen(y) ? (strlen(x) < strlen(y) ? -1 : 1) : strcmp(x, y);
}

/* The folder itself if it has input_0.pb, and its test_data_set_N folders. */
static hn_strings find_sets(hn_arena *arena, const char *path)
{
    hn_strings names = {0}, folders = {0};
    (void)hn_folder_list(arena, path, &names, NULL);
    for (size_t i = 0; i < names.count; i++) {
        const char *child = hn_path_join(arena, path, names.items[i]);
        if (hn_streq(names.items[i], "input_0.pb"))
            HN_PUSH(arena, folders, path);
        else if (hn_starts_with(names.items[i], "test_data_set_") && hn_path_is_folder(child))
            HN_PUSH(arena, folders, child);
    }
    return folders;
}

bool hn_is_test_data(const hn_data_source *source)
{
    return find_sets(source->arena, source->path).count > 0;
}

hone_status hn_test_data_samples(const hn_data_source *source, hn_dataset *out, hone_error *err)
{
    (void)err;
    data_sets *sets = HN_NEW(source->arena, data_sets);
    *sets = (data_sets){source->inputs, find_sets(source->arena, source->path)};
    size_t count = sets->folders.count;
    if (count > 1)
        qsort(sets->folders.items, count, sizeof *sets->folders.items, by_number);
    *out = (hn_dataset){.count = count,
                        .read = read_sample,
                        .source = sets,
                        .folders = sets->folders.items,
                        .rows = count,
                        .batch = 1};
    return HONE_OK;
}
