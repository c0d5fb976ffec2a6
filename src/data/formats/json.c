/* Samples written as JSON or JSON Lines, which unlike arrays can hold sequences, maps and
 * optionals. */
#include <math.h>

#include "data/convert.h"
#include "data/dataset.h"
#include "data/formats/cell.h"
#include "data/formats/json_text.h"
#include "data/formats/table_header.h"

typedef struct {
    const hn_model_inputs *inputs;
    hn_json_values records; /* a line of 0 stands for an item of a list */
    const hn_data_field *fields;
} json_samples;

static hone_status expected(const char *what, hone_error *err)
{
    return hn_fail(err, HONE_ERROR_DATA, "expected %s", what);
}

/* Python writes NaN, pandas null, and hone itself "nan". */
static bool read_special(hn_arena *arena, const json_t *json, double *out)
{
    const char *word = json_is_null(json) ? "nan" : hn_json_cell(arena, json);
    if (!word || hn_cell_spelling(word) != HN_NOT_FINITE)
        return false;
    *out = hn_cell_real(arena, word);
    return true;
}

/* `tensor` is of strings, doubles or int64. */
static hone_status set_element(hn_arena *arena, hn_tensor *tensor, size_t index, const json_t *json,
                               hone_error *err)
{
    double real = json_is_boolean(json) ? json_is_true(json) : json_number_value(json);
    if (tensor->dtype == HN_STRING) {
        hn_tensor_strings(tensor)[index] =
            (hn_bytes){(const uint8_t *)json_string_value(json), json_string_length(json)};
        return json_is_string(json) && !hn_json_not_finite(json) ? HONE_OK
                                                                 : expected("a string", err);
    }
    if (json_is_array(json))
        return expected("lists of equal depth", err);
    if (!json_is_number(json) && !json_is_boolean(json) && !read_special(arena, json, &real))
        return expected(json_is_string(json)
                            ? hn_format(arena, "a number, not \"%.40s\"", json_string_value(json))
                            : "a number",
                        err);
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
        HN_TRY(set_element(arena, tensor, i, all.items[i], err));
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
        else if (hn_cell_integer(arena, key, &number))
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

static const char *where(hn_arena *arena, const json_samples *samples, size_t index)
{
    size_t line = samples->records.items[index].line;
    if (!line)
        return hn_format(arena, "sample %zu: ", index);
    return samples->records.count > 1 ? hn_format(arena, "line %zu: ", line) : "";
}

static hone_status add_input(hn_arena *arena, const hn_model_input *input, json_t *value,
                             hn_record *out, hone_error *err)
{
    hn_entry entry = {.name = input->name};
    if (read_datum(arena, value, input->type, &entry.datum, err) != HONE_OK)
        return hn_fail(err, HONE_ERROR_DATA, "input '%s' takes %s: %s", input->name,
                       hn_type_string(arena, input->type), hn_message(err));
    HN_PUSH(arena, *out, entry);
    return HONE_OK;
}

/* A line of JSON Lines may be the value of the only input. */
static hone_status read_record(hn_arena *arena, const json_samples *samples, hn_json_value record,
                               hn_record *out, hone_error *err)
{
    const hn_model_inputs *inputs = samples->inputs;
    if (!json_is_object(record.json))
        return (record.line || json_is_array(record.json)) && hn_only_input(inputs)
                   ? add_input(arena, hn_only_input(inputs), record.json, out, err)
                   : expected("an object such as {\"input\": [1, 2]}", err);
    hn_strings spare = {0}, absent = {0};
    const char *key;
    json_t *value;
    json_object_foreach (record.json, key, value) {
        const hn_model_input *input = hn_model_inputs_find(inputs, key);
        if (input)
            HN_TRY(add_input(arena, input, value, out, err));
        else
            HN_PUSH(arena, spare, key);
    }
    for (size_t i = 0; i < inputs->count; i++)
        if (!hn_record_find(out, inputs->items[i].name))
            HN_PUSH(arena, absent, inputs->items[i].name);
    if (!out->count && spare.count > 1 && samples->records.count == 1 && hn_only_input(inputs))
        return hn_fail(err, HONE_ERROR_DATA,
                       "none of its keys is the input '%s'; save a data frame with "
                       "orient=\"records\", or as CSV",
                       hn_only_input(inputs)->name);
    HN_TRY(hn_check_spare_keys(arena, "key", spare, absent, out->count || !spare.count, err));
    for (size_t i = 0; i < absent.count; i++)
        if (hn_model_inputs_find(inputs, absent.items[i])->required &&
            json_object_get(samples->records.items[0].json, absent.items[i]))
            return hn_fail(err, HONE_ERROR_DATA, "it lacks the input '%s'", absent.items[i]);
    return HONE_OK;
}

static hone_status read_sample(void *source, size_t index, hn_arena *arena, hn_record *out,
                               hone_error *err)
{
    const json_samples *samples = source;
    if (read_record(arena, samples, samples->records.items[index], out, err) == HONE_OK)
        return HONE_OK;
    return hn_fail(err, HONE_ERROR_DATA, "%s%s", where(arena, samples, index), hn_message(err));
}

static bool add_texts(hn_arena *arena, const json_t *json, hn_strings *out)
{
    for (size_t i = 0; i < json_array_size(json); i++)
        if (!add_texts(arena, json_array_get(json, i), out))
            return false;
    const char *text = hn_json_cell(arena, json);
    if (text)
        HN_PUSH(arena, *out, text);
    return text || json_is_array(json);
}

static hone_status read_field(void *source, size_t field, hn_arena *arena, hn_strings *out,
                              hone_error *err)
{
    const json_samples *samples = source;
    const char *key = samples->fields[field].title;
    size_t each = 0;
    for (size_t i = 0; i < samples->records.count; i++) {
        bool is_there = add_texts(arena, json_object_get(samples->records.items[i].json, key), out);
        each = i ? each : out->count;
        if (!is_there || out->count != each * (i + 1))
            return hn_fail(err, HONE_ERROR_DATA, "%s'%s' %s", where(arena, samples, i), key,
                           is_there ? "has not as many values as in the first sample"
                                    : "is missing, or is an object");
    }
    return HONE_OK;
}

/* Whether the keys are the columns of a data frame: the features of the only input, or the names of
 * inputs before an exporter changed them. */
static bool is_tabular(hn_arena *arena, json_t *record, const hn_model_inputs *inputs)
{
    bool names_input = false, names_loosely = false;
    const char *key;
    json_t *value;
    json_object_foreach (record, key, value) {
        int64_t element;
        bool is_exact = hn_model_inputs_find(inputs, key) != NULL;
        if (!hn_json_cell(arena, value))
            return false;
        names_input |= is_exact;
        names_loosely |= !is_exact && hn_titled_input(arena, inputs, key, &element);
    }
    const hn_model_input *only = hn_only_input(inputs);
    return names_loosely ||
           (!names_input && json_object_size(record) > 1 && only && !only->type->inner);
}

static hone_status as_table(hn_arena *arena, const json_samples *samples, hn_sheet *out,
                            hone_error *err)
{
    hn_strings titles = {0}, cells = {0};
    const char *key;
    json_t *value;
    json_object_foreach (samples->records.items[0].json, key, value)
        HN_PUSH(arena, titles, key);
    HN_PUSH(arena, out->rows, hn_row_of(arena, 0, titles));
    for (size_t i = 0; i < samples->records.count; i++, cells.count = 0) {
        hn_json_value record = samples->records.items[i];
        for (size_t k = 0; k < titles.count; k++) {
            const char *cell = hn_json_cell(arena, json_object_get(record.json, titles.items[k]));
            if (!cell)
                return hn_fail(err, HONE_ERROR_DATA,
                               "%s'%s' has no number or string, as it has in the first sample",
                               where(arena, samples, i), titles.items[k]);
            HN_PUSH(arena, cells, cell);
        }
        HN_PUSH(arena, out->rows, hn_row_of(arena, record.line ? record.line : i + 1, cells));
    }
    return HONE_OK;
}

hone_status hn_json_dataset_open(hn_arena *arena, const char *path, const char *text,
                                 const hn_model_inputs *inputs, const hn_logger *logger,
                                 hn_dataset *out, hone_error *err)
{
    json_samples *samples = HN_NEW(arena, json_samples);
    samples->inputs = inputs;
    HN_TRY(hn_json_parse(arena, text, JSON_REJECT_DUPLICATES, &samples->records, err));
    json_t *list = samples->records.count == 1 ? samples->records.items[0].json : NULL, *value;
    if (json_is_array(list) &&
        (!hn_is_json_lines_name(path) || json_is_object(json_array_get(list, 0)))) {
        samples->records.count = 0;
        for (size_t i = 0; i < json_array_size(list); i++)
            HN_PUSH(arena, samples->records, (hn_json_value){json_array_get(list, i), 0});
    }
    size_t count = samples->records.count;
    if (count == 0)
        return hn_fail(err, HONE_ERROR_DATA, "it holds no samples");
    if (is_tabular(arena, samples->records.items[0].json, inputs)) {
        hn_sheet table = {.is_list = samples->records.items[0].line == 0};
        HN_TRY(as_table(arena, samples, &table, err));
        return hn_sheet_dataset_open(arena, &table, true, inputs, logger, out, err);
    }
    *out = (hn_dataset){.count = count,
                        .read = read_sample,
                        .source = samples,
                        .rows = count,
                        .batch = 1,
                        .read_field = read_field};
    const char *key;
    json_object_foreach (samples->records.items[0].json, key, value)
        HN_PUSH(arena, out->fields,
                (hn_data_field){key, hn_model_inputs_find(inputs, key) != NULL});
    samples->fields = out->fields.items;
    hn_warn_of_unused_fields(arena, out, "keys", logger);
    return HONE_OK;
}
