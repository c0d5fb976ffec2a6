/* JSON and JSON Lines. Unlike arrays, their samples can hold sequences, maps and optionals. */
#include <math.h>

#include "data/convert.h"
#include "data/formats/cell.h"
#include "data/formats/json_text.h"
#include "data/formats/sheet_header.h"
#include "data/formats/sheet_layout.h"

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

static hone_status as_sheet(hn_arena *arena, const json_samples *samples, hn_sheet *out,
                            hone_error *err)
{
    hn_strings titles = hn_json_keys(arena, samples->records.items[0].json), cells = {0};
    *out = (hn_sheet){.titles = titles, .is_list = samples->records.items[0].line == 0};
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

/* The items of a list, or the members of an object that have those names. */
static hn_json_values entries_of(hn_arena *arena, const json_t *json, hn_strings names)
{
    hn_json_values entries = {0};
    for (size_t i = 0; i < (json_is_array(json) ? json_array_size(json) : names.count); i++) {
        json_t *entry =
            json_is_array(json) ? json_array_get(json, i) : json_object_get(json, names.items[i]);
        HN_PUSH(arena, entries, (hn_json_value){entry, 0});
    }
    return entries;
}

/* In JSON Lines, a lone list of numbers is one sample. In JSON it is a list of samples. */
static hone_status open_samples(const hn_data_source *source, bool is_lines, hn_dataset *out,
                                hone_error *err)
{
    hn_arena *arena = source->arena;
    json_samples *samples = HN_NEW(arena, json_samples);
    samples->inputs = source->inputs;
    HN_TRY(hn_json_parse(arena, source->text, JSON_REJECT_DUPLICATES, &samples->records, err));
    json_t *list = samples->records.count == 1 ? samples->records.items[0].json : NULL;
    if (json_is_array(list) && (!is_lines || json_is_object(json_array_get(list, 0))))
        samples->records = entries_of(arena, list, (hn_strings){0});
    size_t count = samples->records.count;
    if (count == 0)
        return hn_fail(err, HONE_ERROR_DATA, "it holds no samples");
    if (is_tabular(arena, samples->records.items[0].json, source->inputs)) {
        hn_sheet sheet;
        HN_TRY(as_sheet(arena, samples, &sheet, err));
        return hn_sheet_samples(source, &sheet, out, err);
    }
    *out = (hn_dataset){.count = count,
                        .read = read_sample,
                        .source = samples,
                        .rows = count,
                        .batch = 1,
                        .read_field = read_field};
    hn_strings keys = hn_json_keys(arena, samples->records.items[0].json);
    for (size_t i = 0; i < keys.count; i++)
        HN_PUSH(arena, out->fields,
                (hn_data_field){keys.items[i],
                                hn_model_inputs_find(source->inputs, keys.items[i]) != NULL});
    samples->fields = out->fields.items;
    hn_warn_of_unused_fields(arena, out, "keys", source->logger);
    return HONE_OK;
}

bool hn_is_json(const hn_data_source *source)
{
    char first = source->text[strspn(source->text, " \t\r\n")];
    return first == '[' || first == '{' || source->has_extension;
}

hone_status hn_json_samples(const hn_data_source *source, hn_dataset *out, hone_error *err)
{
    return open_samples(source, false, out, err);
}

hone_status hn_json_lines_samples(const hn_data_source *source, hn_dataset *out, hone_error *err)
{
    return open_samples(source, true, out, err);
}

/* Each entry's member called `key`, or with NULL the entry itself. "" for what is no scalar. */
static hn_strings cells_of(hn_arena *arena, hn_json_values entries, const char *key)
{
    hn_strings cells = {0};
    for (size_t i = 0; i < entries.count; i++) {
        const json_t *entry = entries.items[i].json;
        const char *cell = hn_json_cell(arena, key ? json_object_get(entry, key) : entry);
        HN_PUSH(arena, cells, cell ? cell : "");
    }
    return cells;
}

/* Each entry is a label, or a record that has one. */
static hone_status take_labels(hn_arena *arena, hn_json_values entries, hn_label_table *out,
                               hone_error *err)
{
    hn_strings keys = hn_json_keys(arena, entries.count ? entries.items[0].json : NULL);
    hn_sheet_columns columns = {0};
    for (size_t i = 0; i < keys.count; i++)
        HN_PUSH(arena, columns,
                (hn_sheet_column){keys.items[i], cells_of(arena, entries, keys.items[i])});
    if (hn_label_column(keys) >= 0)
        hn_label_table_fill(arena, columns, (size_t)hn_label_column(keys), out);
    else
        out->labels = cells_of(arena, entries, NULL);
    for (size_t i = 0; i < out->labels.count; i++)
        if (!*out->labels.items[i])
            return hn_fail(err, HONE_ERROR_DATA,
                           "entry %zu is not a number, a string, or an object with a 'label'",
                           i + 1);
    return HONE_OK;
}

/* The ids of {"id": [7, 3], "label": [0, 1]}. pandas writes an object in place of each list, whose
 * keys are `rows`. */
static hone_status take_id_columns(hn_arena *arena, json_t *json, hn_strings rows,
                                   hn_label_table *out, hone_error *err)
{
    const char *key;
    json_t *value;
    json_object_foreach (json, key, value) {
        if (hn_title_role(key, false) != HN_ROW_ID || hn_json_cell(arena, value))
            continue;
        hn_strings ids = cells_of(arena, entries_of(arena, value, rows), NULL);
        if (ids.count == out->labels.count)
            HN_PUSH(arena, out->ids, (hn_sheet_column){key, ids});
        else if (hn_title_role(key, true) == HN_ROW_ID)
            return hn_fail(err, HONE_ERROR_DATA, "'%s' has %zu entries for %zu labels", key,
                           ids.count, out->labels.count);
    }
    return HONE_OK;
}

hone_status hn_json_labels(const hn_data_source *source, hn_label_table *out, hone_error *err)
{
    hn_arena *arena = source->arena;
    hn_json_values values;
    HN_TRY(hn_json_parse(arena, source->text, JSON_REJECT_DUPLICATES, &values, err));
    json_t *json = values.items[0].json;
    hn_strings keys = hn_json_keys(arena, json);
    int label = hn_label_column(keys);
    json_t *all = keys.count && label >= 0 ? json_object_get(json, keys.items[label]) : json;
    if (values.count > 1 || hn_json_cell(arena, all))
        return take_labels(arena, values, out, err); /* a record on each line */
    hn_strings rows = hn_json_keys(arena, all);
    HN_TRY(take_labels(arena, entries_of(arena, all, rows), out, err));
    if (all != json)
        HN_TRY(take_id_columns(arena, json, rows, out, err));
    if (rows.count) /* they are the ids, or beside other ids pandas' index */
        HN_PUSH(arena, out->ids, (hn_sheet_column){out->ids.count ? "" : NULL, rows});
    if (out->ids.count == 0)
        out->classes = out->labels;
    return HONE_OK;
}
