#include "data/labels.h"

#include <math.h>
#include <stdlib.h>

#include "data/formats/cell.h"
#include "data/formats/npz.h"
#include "data/formats/text_file.h"
#include "data/label_match.h"

struct hn_labels {
    const hn_tensor *numbers; /* or, if that is NULL: */
    hn_label *items;
    size_t count, per_sample, classes;
    hn_label_match match;
};

static int by_text(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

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
    if (names.count > 1)
        qsort(names.items, names.count, sizeof *names.items, by_text);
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
    for (size_t i = 0; i < tensor->count; i++)
        HN_PUSH(arena, texts, hn_string_from(arena, tensor->strings[i]));
    take_texts(arena, texts, labels);
    return HONE_OK;
}

static const hn_member *labels_member(hn_members members)
{
    static const char *const keys[] = {"labels", "label", "targets", "target", "y"};
    for (size_t k = 0; k < HN_COUNT(keys); k++)
        for (size_t i = 0; i < members.count; i++)
            if (hn_streq_nocase(members.items[i].key, keys[k]))
                return &members.items[i];
    return NULL;
}

/* The arrays of ids beside `labels`, which has so many rows. */
static hone_status keys_in_arrays(hn_arena *arena, hn_members members, const hn_member *labels,
                                  size_t rows, hn_label_table *out, hone_error *err)
{
    for (const hn_member *m = members.items; m < members.items + members.count; m++) {
        hn_key_column key = {m->key, {0}};
        if (m != labels && hn_title_role(m->key, false) == HN_ROW_ID)
            HN_TRY(hn_member_texts(arena, m, rows, &key.cells, err));
        if (key.cells.count > rows)
            return hn_fail(err, HONE_ERROR_DATA,
                           "'%s' has several ids in a row; flatten it and the labels", m->key);
        if (key.cells.count)
            HN_PUSH(arena, out->keys, key);
    }
    /* Two rows for one id are taken to differ. */
    for (size_t i = 0; out->keys.count && i < rows; i++)
        HN_PUSH(arena, out->labels, hn_format(arena, "%zu", i));
    return HONE_OK;
}

/* A file that is `for_labels` alone may call its one array anything. */
static hone_status from_arrays(hn_arena *arena, hn_bytes file, const hn_dataset *data,
                               bool for_labels, hn_labels *labels, hone_error *err)
{
    hn_members members;
    HN_TRY(hn_members_open(arena, file, &members, err));
    const hn_member *member =
        for_labels && members.count == 1 ? &members.items[0] : labels_member(members);
    if (!member)
        return hn_fail(err, HONE_ERROR_DATA, "it has no array called 'labels'; add one%s",
                       for_labels ? "" : ", or name a file of them with --labels");
    hn_array array;
    const hn_tensor *tensor;
    HN_TRY(hn_array_open(arena, member->stream, &array, err));
    HN_TRY(hn_array_read(&array, 0, array.rank, array.dims, arena, &tensor, err));
    HN_TRY(take_tensor(arena, tensor, labels, err));
    if (!for_labels || labels->count == 0)
        return HONE_OK;
    size_t rows = array.rank ? (size_t)array.dims[0] : 1;
    hn_label_table table = {0};
    HN_TRY(keys_in_arrays(arena, members, member, rows, &table, err));
    return hn_match_labels(arena, &table, data, &labels->match, err);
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

/* Whether the lines name each class's folder once: alone, or before words of explanation as in
 * "n01440764 tench". A class's number is then that of its line. */
static bool from_class_list(hn_arena *arena, hn_strings lines, const hn_dataset *data,
                            hn_labels *labels)
{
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
    bool may_be_ids = true;
    for (size_t i = 0; i < data->rows; i++) {
        const char *folder = data->images[i].folder;
        const char **line = folder ? hn_map_get(&places, hn_bytes_of(folder)) : NULL;
        if (!line || hn_map_get(&twice, hn_bytes_of(folder)))
            return false;
        items[i] = (hn_label){folder, line - lines.items};
        *hn_map_slot(&folders, hn_bytes_of(folder)) = labels;
        may_be_ids =
            may_be_ids && !hn_streq(*line, folder) && hn_cell_spelling(folder) == HN_DIGITS;
    }
    /* "0,cat" may be about the first image, and not about the folder 0. */
    if ((twice.count && lines.count == data->rows) || (may_be_ids && folders.count != lines.count))
        return false;
    labels->items = items;
    labels->count = data->rows;
    return true;
}

static hone_status from_text(hn_arena *arena, hn_bytes file, const hn_dataset *data,
                             hn_labels *labels, hone_error *err)
{
    const char *text;
    HN_TRY(hn_data_text(arena, file, &text, err));
    if (data->images && from_class_list(arena, hn_class_lines_read(arena, text), data, labels))
        return HONE_OK;
    hn_label_table table;
    HN_TRY(hn_label_table_read(arena, text, &table, err));
    hn_label_match *match = &labels->match;
    if (table.labels.count)
        HN_TRY(hn_match_labels(arena, &table, data, match, err));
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
    if (!path && data->held) {
        const hn_tensor *given;
        HN_TRY(hn_held_labels(arena, data->held, &given, err));
        return take_tensor(arena, given, labels, err);
    }
    if (!path && data->images)
        return from_folders(arena, data, labels, err);
    if (!path && hn_path_is_folder(data->path))
        return hn_fail(err, HONE_ERROR_DATA, "it has none; name a file of them with --labels");
    const hn_mapping *file;
    HN_TRY(hn_file_map(arena, path ? path : data->path, &file, err));
    if (hn_is_array_file(file->bytes))
        return from_arrays(arena, file->bytes, data, path != NULL, labels, err);
    if (!path || (!data->held && !data->images && hn_path_same_file(path, data->path)))
        return from_field(arena, data, logger, labels, err);
    return from_text(arena, file->bytes, data, labels, err);
}

/* One "n/a" among numbers must not turn them all into names, which would be numbered anew. */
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

static hone_status deal_out(hn_labels *labels, const hn_dataset *data, hone_error *err)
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
        status = deal_out(labels, data, err);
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
