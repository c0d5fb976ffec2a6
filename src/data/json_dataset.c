/* Samples written as JSON, which unlike arrays can hold sequences, maps and optionals. */
#include <jansson.h>
#include <math.h>

#include "base/unicode.h"
#include "data/convert.h"
#include "data/dataset.h"
#include "data/label_text.h"

typedef struct {
    const hn_model_inputs *inputs;
    json_t *root;
} json_samples;

static hone_status expected(const char *what, hone_error *err)
{
    return hn_fail(err, HONE_ERROR_DATA, "expected %s", what);
}

/* JSON has no numbers for these, so they are the strings that hone itself prints. */
static bool read_special(const json_t *json, double *out)
{
    const char *word = json_is_string(json) ? json_string_value(json) : "";
    *out = hn_streq_nocase(word, "inf")    ? INFINITY
           : hn_streq_nocase(word, "-inf") ? -INFINITY
                                           : NAN;
    return isinf(*out) || hn_streq_nocase(word, "nan");
}

/* `tensor` is of strings, doubles or int64. */
static hone_status set_element(hn_tensor *tensor, size_t index, const json_t *json, hone_error *err)
{
    double real = json_is_boolean(json) ? json_is_true(json) : json_number_value(json);
    if (tensor->dtype == HN_STRING) {
        hn_tensor_strings(tensor)[index] =
            (hn_bytes){(const uint8_t *)json_string_value(json), json_string_length(json)};
        return json_is_string(json) ? HONE_OK : expected("a string", err);
    }
    if (json_is_array(json))
        return expected("lists of equal depth", err);
    if (!json_is_number(json) && !json_is_boolean(json) && !read_special(json, &real))
        return expected("a number", err);
    if (tensor->dtype == HN_DOUBLE)
        hn_tensor_set_double(tensor, index, real);
    else if (json_is_integer(json))
        hn_tensor_set_int(tensor, index, json_integer_value(json));
    else if (real == trunc(real) && fabs(real) < 0x1p63)
        hn_tensor_set_int(tensor, index, (int64_t)real);
    else
        return expected("a whole number", err);
    return HONE_OK;
}

typedef HN_VEC(const json_t *) elements;

static hone_status gather(hn_arena *arena, const json_t *json, const int64_t *dims, size_t rank,
                          elements *out, hone_error *err)
{
    if (rank == 0) {
        HN_PUSH(arena, *out, json);
        return HONE_OK;
    }
    if (!json_is_array(json) || json_array_size(json) != (size_t)dims[0])
        return expected("lists of equal length", err);
    for (size_t i = 0; i < json_array_size(json); i++)
        HN_TRY(gather(arena, json_array_get(json, i), dims + 1, rank - 1, out, err));
    return HONE_OK;
}

static hone_status make_tensor(hn_arena *arena, elements all, hn_dtype dtype, int rank,
                               const int64_t *dims, const hn_tensor **out, hone_error *err)
{
    hn_dtype widest = dtype == HN_STRING ? dtype : hn_dtype_is_float(dtype) ? HN_DOUBLE : HN_INT64;
    hn_tensor *tensor = hn_tensor_new(arena, widest, rank, dims);
    for (size_t i = 0; i < all.count; i++)
        HN_TRY(set_element(tensor, i, all.items[i], err));
    return hn_convert_data(arena, tensor, dtype, out, err);
}

/* The leading axes may be left out, and then have a size of 1. */
static hone_status read_tensor(hn_arena *arena, const json_t *json, const hn_type *type,
                               hn_datum *out, hone_error *err)
{
    int depth = 0;
    for (const json_t *at = json; json_is_array(at); at = json_array_get(at, 0))
        depth++;
    int rank = type->shape.rank > depth ? type->shape.rank : depth;
    int64_t *dims = HN_ARRAY(arena, int64_t, rank);
    const json_t *at = json;
    for (int axis = 0; axis < rank; axis++) {
        dims[axis] = axis < rank - depth ? 1 : (int64_t)json_array_size(at);
        at = axis < rank - depth ? at : json_array_get(at, 0);
    }
    elements all = {0};
    HN_TRY(gather(arena, json, dims + rank - depth, (size_t)depth, &all, err));
    *out = hn_datum_of(NULL);
    HN_TRY(make_tensor(arena, all, type->dtype, rank, dims, &out->tensor, err));
    const hn_type *given = hn_type_of_tensor(arena, out->tensor);
    if (hn_type_contradicts(given, type))
        return hn_fail(err, HONE_ERROR_DATA, "it is %s", hn_type_string(arena, given));
    return HONE_OK;
}

static hone_status read_map(hn_arena *arena, json_t *json, const hn_type *type, hn_datum *out,
                            hone_error *err)
{
    if (!json_is_object(json))
        return expected("an object", err);
    int64_t count = (int64_t)json_object_size(json);
    hn_tensor *keys =
        hn_tensor_new(arena, type->dtype == HN_STRING ? HN_STRING : HN_INT64, 1, &count);
    elements values = {0};
    const char *key;
    json_t *value;
    json_object_foreach (json, key, value) {
        int64_t number;
        if (keys->dtype == HN_STRING)
            hn_tensor_strings(keys)[values.count] = hn_bytes_of(key);
        else if (hn_label_number(arena, key, &number))
            hn_tensor_set_int(keys, values.count, number);
        else
            return hn_fail(err, HONE_ERROR_DATA, "the key '%s' is not a whole number", key);
        HN_PUSH(arena, values, value);
    }
    *out = (hn_datum){.kind = HN_TYPE_MAP, .keys = keys};
    return make_tensor(arena, values, hn_type_leaf(type)->dtype, 1, &count, &out->tensor, err);
}

static hone_status read_datum(hn_arena *arena, json_t *json, const hn_type *type, hn_datum *out,
                              hone_error *err)
{
    *out = (hn_datum){.kind = type->kind};
    if (type->kind == HN_TYPE_OPTIONAL)
        return json_is_null(json) ? HONE_OK : read_datum(arena, json, type->inner, out, err);
    if (type->kind == HN_TYPE_MAP)
        return read_map(arena, json, type, out, err);
    if (type->kind != HN_TYPE_SEQUENCE)
        return read_tensor(arena, json, type, out, err);
    if (!json_is_array(json))
        return expected("a list", err);
    out->count = json_array_size(json);
    out->dtype = hn_type_leaf(type)->dtype;
    hn_datum *items = HN_ARRAY(arena, hn_datum, out->count);
    out->items = items;
    for (size_t i = 0; i < out->count; i++)
        HN_TRY(read_datum(arena, json_array_get(json, i), type->inner, &items[i], err));
    return HONE_OK;
}

static hone_status no_such_input(hn_arena *arena, const hn_model_inputs *inputs, const char *key,
                                 hone_error *err)
{
    hn_strings names = {0};
    for (size_t i = 0; i < inputs->count; i++)
        HN_PUSH(arena, names, inputs->items[i].name);
    const char *meant = hn_nearest(key, names.items, names.count);
    if (meant)
        return hn_fail(err, HONE_ERROR_DATA, "the model has no input '%s'; did you mean '%s'?", key,
                       meant);
    return hn_fail(err, HONE_ERROR_DATA, "the model has no input '%s'; 'hone inspect' lists them",
                   key);
}

static hone_status read_sample(void *source, size_t index, hn_arena *arena, hn_record *out,
                               hone_error *err)
{
    const json_samples *samples = source;
    bool is_list = json_is_array(samples->root);
    json_t *sample = is_list ? json_array_get(samples->root, index) : samples->root, *value;
    const char *where = is_list ? hn_format(arena, "sample %zu: ", index) : "", *key;
    if (!json_is_object(sample))
        return hn_fail(err, HONE_ERROR_DATA, "%sexpected an object such as {\"input\": [1, 2]}",
                       where);
    json_object_foreach (sample, key, value) {
        const hn_model_input *input = hn_model_inputs_find(samples->inputs, key);
        if (!input)
            return no_such_input(arena, samples->inputs, key, err);
        hn_entry entry = {.name = input->name};
        if (read_datum(arena, value, input->type, &entry.datum, err) != HONE_OK)
            return hn_fail(err, HONE_ERROR_DATA, "%sinput '%s' takes %s: %s", where, key,
                           hn_type_string(arena, input->type), hn_message(err));
        HN_PUSH(arena, *out, entry);
    }
    return HONE_OK;
}

hone_status hn_json_dataset_open(hn_arena *arena, const char *path, const hn_model_inputs *inputs,
                                 hn_dataset *out, hone_error *err)
{
    const hn_mapping *file;
    HN_TRY(hn_file_map(arena, path, &file, err));
    json_samples *samples = HN_NEW(arena, json_samples);
    samples->inputs = inputs;
    HN_TRY(hn_json_parse(arena, hn_string_from(arena, hn_decode_text(arena, file->bytes)),
                         &samples->root, err));
    size_t count = json_is_array(samples->root) ? json_array_size(samples->root) : 1;
    if (count == 0)
        return hn_fail(err, HONE_ERROR_DATA, "it holds no samples");
    *out = (hn_dataset){
        .count = count, .read = read_sample, .source = samples, .rows = count, .batch = 1};
    return HONE_OK;
}
