#include "data/labels.h"

#include <math.h>

#include "data/convert.h"
#include "data/formats/cell.h"
#include "data/formats/readers.h"
#include "data/label_match.h"

struct hn_labels {
    const hn_tensor *numbers; /* or, if that is NULL: */
    hn_label *items;
    size_t count, per_sample, classes;
    hn_label_match match;
};

/* Names get their places among the sorted names, as scikit-learn and torchvision give them. */
static void number_classes(hn_arena *arena, hn_labels *labels)
{
    hn_map places = {.arena = arena};
    hn_strings names = {0};
    for (size_t i = 0; i < labels->count; i++) {
        void **slot = hn_map_slot(&places, hn_bytes_of(labels->items[i].text));
        if (!*slot)
            HN_PUSH(arena, names, labels->items[i].text);
        *slot = labels;
    }
    hn_strings_sort(&names);
    for (size_t i = 0; i < names.count; i++)
        *hn_map_slot(&places, hn_bytes_of(names.items[i])) = (void *)&names.items[i];
    for (size_t i = 0; i < labels->count; i++) {
        const char **place = hn_map_get(&places, hn_bytes_of(labels->items[i].text));
        labels->items[i].number = place - names.items;
    }
    labels->classes = names.count;
}

static void take_texts(hn_arena *arena, hn_strings texts, hn_labels *labels)
{
    bool all_numbers = true;
    labels->count = texts.count;
    labels->items = HN_ARRAY(arena, hn_label, texts.count);
    for (size_t i = 0; i < texts.count; i++) {
        labels->items[i].text = texts.items[i];
        all_numbers =
            all_numbers && hn_cell_integer(arena, texts.items[i], &labels->items[i].number);
    }
    if (!all_numbers)
        number_classes(arena, labels);
}

/* NULL unless each row of a matrix is all zeros but for one 1. */
static const hn_tensor *from_one_hot(hn_arena *arena, const hn_tensor *tensor)
{
    if (tensor->rank != 2 || tensor->dims[1] < 2)
        return NULL;
    hn_tensor *numbers = hn_tensor_new(arena, HN_INT64, 1, tensor->dims);
    size_t classes = (size_t)tensor->dims[1];
    for (size_t row = 0; row < numbers->count; row++) {
        size_t ones = 0;
        for (size_t i = 0; i < classes; i++) {
            double value = hn_tensor_double(tensor, row * classes + i);
            if (value == 0)
                continue;
            if (value != 1 || ones++)
                return NULL;
            hn_tensor_set_int(numbers, row, (int64_t)i);
        }
        if (!ones)
            return NULL;
    }
    return numbers;
}

static hone_status take_numbers(hn_arena *arena, const hn_tensor *tensor, hn_labels *labels,
                                hone_error *err)
{
    if (!hn_dtype_is_plain(tensor->dtype))
        return hn_fail(err, HONE_ERROR_DATA, "they are of type %s", hn_dtype_name(tensor->dtype));
    for (size_t i = 0; hn_dtype_is_float(tensor->dtype) && i < tensor->count; i++) {
        double value = hn_tensor_double(tensor, i);
        if (!isfinite(value) || value != floor(value))
            return hn_fail(err, HONE_ERROR_DATA,
                           "%g is no class; labels are whole numbers or names", value);
    }
    const hn_tensor *decoded = from_one_hot(arena, tensor);
    labels->numbers = decoded ? decoded : tensor;
    labels->count = labels->numbers->count;
    return HONE_OK;
}

static hone_status take_tensor(hn_arena *arena, const hn_tensor *tensor, hn_labels *labels,
                               hone_error *err)
{
    if (tensor->dtype != HN_STRING)
        return take_numbers(arena, tensor, labels, err);
    hn_strings texts = {0};
    hn_add_as_texts(arena, tensor, &texts);
    take_texts(arena, texts, labels);
    return HONE_OK;
}

/* A column of a table, or a key of JSON's records. */
static hone_status from_field(hn_arena *arena, const hn_dataset *data, const hn_logger *logger,
                              hn_labels *labels, hone_error *err)
{
    hn_strings titles = {0}, texts = {0};
    for (size_t i = 0; i < data->fields.count; i++)
        HN_PUSH(arena, titles, data->fields.items[i].is_input ? "" : data->fields.items[i].title);
    int field = hn_label_column(titles);
    if (titles.count == 0 || field < 0)
        return hn_fail(err, HONE_ERROR_DATA,
                       "it has nothing called 'label' besides the inputs; add that, or name a "
                       "file of them with --labels");
    const char *chosen = titles.items[field];
    titles.items[field] = "";
    int rival = hn_label_column(titles);
    if (rival >= 0)
        hn_log(logger, HONE_LOG_WARNING, "data",
               "the labels are taken from '%s', and not from '%s'; call the right one 'label'",
               chosen, titles.items[rival]);
    HN_TRY(data->read_field(data->source, (size_t)field, arena, &texts, err));
    for (size_t i = 0; i < texts.count; i++)
        if (!*(texts.items[i] = hn_trimmed(arena, texts.items[i])))
            return hn_fail(err, HONE_ERROR_DATA,
                           "label %zu is empty; write -100 for an example that has none", i + 1);
    take_texts(arena, texts, labels);
    return HONE_OK;
}

static hone_status from_folders(hn_arena *arena, const hn_dataset *data, hn_labels *labels,
                                hone_error *err)
{
    hn_strings texts = {0};
    for (size_t i = 0; i < data->rows; i++) {
        if (!data->images[i].folder)
            return hn_fail(err, HONE_ERROR_DATA,
                           "'%s' is in no class's folder; make one folder for each class, or name "
                           "a file of labels with --labels",
                           data->images[i].name);
        HN_PUSH(arena, texts, data->images[i].folder);
    }
    take_texts(arena, texts, labels);
    return HONE_OK;
}

/* Whether the lines name each class's folder once: alone, or before an explanation as in
 * "n01440764 tench". A class's number is then that of its line. */
static bool from_class_list(hn_arena *arena, const hn_label_table *table, const hn_dataset *data,
                            hn_labels *labels)
{
    hn_strings lines = table->classes;
    hn_map places = {.arena = arena}, twice = {.arena = arena}, folders = {.arena = arena};
    for (size_t i = 0; i < lines.count; i++) {
        const char *line = lines.items[i];
        size_t word = strcspn(line, " \t,;");
        int64_t number;
        void **whole = hn_map_slot(&places, hn_bytes_of(line));
        if (*whole && hn_streq(*(const char **)*whole, line))
            *hn_map_slot(&twice, hn_bytes_of(line)) = labels;
        *whole = (void *)&lines.items[i];
        if (!line[word] || hn_cell_integer(arena, line + word + 1, &number))
            continue;
        void **first = hn_map_slot(&places, (hn_bytes){(const uint8_t *)line, word});
        *first = *first ? *first : (void *)&lines.items[i];
    }
    hn_label *items = HN_ARRAY(arena, hn_label, data->rows);
    bool may_be_ids = true, has_header = table->has_header;
    for (size_t i = 0; i < data->rows; i++) {
        const char *folder = data->images[i].folder;
        const char **line = folder ? hn_map_get(&places, hn_bytes_of(folder)) : NULL;
        if (!line || hn_map_get(&twice, hn_bytes_of(folder)))
            return false;
        items[i] = (hn_label){folder, line - lines.items};
        *hn_map_slot(&folders, hn_bytes_of(folder)) = labels;
        has_header = has_header && line != lines.items; /* a line that names a folder is none */
        may_be_ids =
            may_be_ids && !hn_streq(*line, folder) && hn_cell_spelling(folder) == HN_DIGITS;
    }
    if (has_header) /* which would put each class one line late */
        return false;
    /* "0,cat" may be about the first image, and not about the folder 0. */
    if ((twice.count && lines.count == data->rows) || (may_be_ids && folders.count != lines.count))
        return false;
    labels->items = items;
    labels->count = data->rows;
    return true;
}

static hone_status from_file(hn_arena *arena, const char *path, const hn_dataset *data,
                             hn_labels *labels, hone_error *err)
{
    hn_label_table table;
    hone_status status =
        hn_read_labels((hn_data_source){.arena = arena, .path = path}, &table, err);
    if (data->images && from_class_list(arena, &table, data, labels))
        return HONE_OK;
    HN_TRY(status);
    hn_label_match *match = &labels->match;
    if (table.array ? table.array->count : table.labels.count)
        HN_TRY(hn_match_labels(arena, &table, data, match, err));
    if (table.array)
        return take_tensor(arena, table.array, labels, err);
    /* Rows for other samples take no part in numbering the classes, or in any check. */
    if (match->order && !match->by_order_alone) {
        hn_strings matched = {0};
        for (size_t i = 0; i < match->examples; i++)
            HN_PUSH(arena, matched, table.labels.items[match->order[i]]);
        table.labels = matched;
        *match = hn_labels_in_order(data);
    }
    take_texts(arena, table.labels, labels);
    return HONE_OK;
}

static hone_status read_labels(hn_arena *arena, const hn_dataset *data, const char *path,
                               const hn_logger *logger, hn_labels *labels, hone_error *err)
{
    if (path && (data->read_labels || !data->read_field || !hn_path_same_file(path, data->path)))
        return from_file(arena, path, data, labels, err);
    if (data->images)
        return from_folders(arena, data, labels, err);
    if (data->folders)
        return hn_fail(err, HONE_ERROR_DATA, "it has none; name a file of them with --labels");
    if (!data->read_labels)
        return from_field(arena, data, logger, labels, err);
    const hn_tensor *array;
    HN_TRY(data->read_labels(data->source, arena, &array, err));
    return take_tensor(arena, array, labels, err);
}

/* One "n/a" among numbers must not turn them all into names, which would get other numbers. */
static hone_status check_for_strays(hn_arena *arena, const hn_labels *labels, hone_error *err)
{
    const char *stray = NULL;
    size_t names = 0;
    for (size_t i = 0; labels->classes && i < labels->count; i++) {
        int64_t number;
        if (!hn_cell_integer(arena, labels->items[i].text, &number) && names++ == 0)
            stray = labels->items[i].text;
    }
    if (names == 0 || names > labels->count / 4)
        return HONE_OK;
    return hn_fail(err, HONE_ERROR_DATA,
                   "the label '%s' is no whole number, as the others are; correct it, or write "
                   "-100 for an example that has none",
                   stray);
}

static hone_status count_per_sample(hn_labels *labels, const hn_dataset *data, hone_error *err)
{
    if (labels->count == 0 || labels->count % labels->match.rows != 0)
        return hn_fail(err, HONE_ERROR_DATA, "it has %zu labels for %zu %s%s", labels->count,
                       data->rows, data->images ? "images" : "samples",
                       labels->items && labels->count == data->rows + 1
                           ? "; if the first is a header, change it to 'label'"
                           : "");
    if (data->rows < data->batch)
        return hn_fail(err, HONE_ERROR_DATA, "%zu images do not fill the model's batch of %zu",
                       data->rows, data->batch);
    size_t per_row = labels->count / labels->match.rows * (labels->match.examples / data->rows);
    labels->per_sample = per_row * data->batch;
    return HONE_OK;
}

hone_status hn_labels_open(hn_arena *arena, const hn_samples *samples, const char *path,
                           const hn_logger *logger, const hn_labels **out, hone_error *err)
{
    *out = NULL;
    const hn_dataset *data = hn_samples_dataset(samples);
    if (!data)
        return hn_fail(err, HONE_ERROR_ARGUMENT,
                       "accuracy needs samples with labels: add --input-data");
    hn_labels *labels = HN_NEW(arena, hn_labels);
    labels->match = hn_labels_in_order(data);
    hone_status status = read_labels(arena, data, path, logger, labels, err);
    if (status == HONE_OK)
        status = check_for_strays(arena, labels, err);
    if (status == HONE_OK)
        status = count_per_sample(labels, data, err);
    if (status == HONE_ERROR_DATA)
        return hn_fail(err, status, "cannot take labels from '%s': %s", path ? path : data->path,
                       hn_message(err));
    HN_TRY(status);
    if (labels->match.by_order_alone && data->rows > 1)
        hn_log(
            logger, HONE_LOG_WARNING, "data",
            data->images
                ? "'%s' names no files, so its labels go to the images in the order of their names"
                : "the samples have no ids, so those in '%s' are taken for the numbers of their "
                  "rows",
            path);
    *out = labels;
    return HONE_OK;
}

size_t hn_labels_per_sample(const hn_labels *labels)
{
    return labels->per_sample;
}

size_t hn_labels_classes(const hn_labels *labels)
{
    return labels->classes;
}

hn_label hn_labels_get(const hn_labels *labels, size_t sample, size_t index)
{
    size_t at = sample * labels->per_sample + index, per_row = labels->count / labels->match.rows;
    if (labels->match.order)
        at = labels->match.order[at / per_row] * per_row + at % per_row;
    return labels->numbers ? (hn_label){.number = hn_tensor_int(labels->numbers, at)}
                           : labels->items[at];
}
