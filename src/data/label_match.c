#include "data/label_match.h"

#include "base/map.h"
#include "data/formats/cell.h"

/* Maps an id to its row's label. If two rows with that id disagree, it maps to `index` itself. */
static void index_key(hn_map *index, const char *key, const char **label)
{
    void **slot = hn_map_slot(index, hn_bytes_of(key));
    bool clash = *slot && (*slot == index || !hn_streq(*(const char **)*slot, *label));
    *slot = clash ? (void *)index : (void *)label;
}

/* The first cell that is not the number of its row, counted from 0 or from 1; else NULL. Each of
 * the samples' `rows` may have several labels in a run, as for its tokens. */
static const char *first_out_of_order(hn_arena *arena, hn_strings cells, size_t rows)
{
    size_t each = cells.count % rows == 0 ? cells.count / rows : 1, step = 1;
    int64_t first = 0, number;
    for (size_t i = 0; i < cells.count; i++) {
        bool is_number = hn_cell_integer(arena, cells.items[i], &number);
        first = i == 0 ? is_number && number == 1 : first;
        step = i == 1 && is_number && number == first ? each : step;
        if (!is_number || number != first + (int64_t)(i / step))
            return cells.items[i];
    }
    return NULL;
}

static bool is_index(const char *title)
{
    return title && hn_title_role(title, true) == HN_ROW_INDEX;
}

/* The columns that both sides have, joined into one key for each row. */
typedef struct {
    const char *title;       /* of the samples' first */
    hn_strings ours, theirs; /* those of the file and of the samples */
} pairing;

/* 7, 7.0 and 007 are one id, since arrays and spreadsheets keep only the number. */
static void join(hn_arena *arena, hn_strings *keys, hn_strings cells)
{
    bool is_first = keys->count == 0;
    for (size_t i = 0; i < cells.count; i++) {
        int64_t number;
        const char *cell = hn_cell_integer(arena, cells.items[i], &number)
                               ? hn_format(arena, "%lld", (long long)number)
                               : hn_trimmed(arena, cells.items[i]);
        if (is_first)
            HN_PUSH(arena, *keys, cell);
        else
            keys->items[i] = hn_format(arena, "%s, %s", keys->items[i], cell);
    }
}

static hone_status try_pair(hn_arena *arena, const hn_sheet_column *key, const hn_dataset *data,
                            size_t field, pairing *out, hone_error *err)
{
    hn_strings ids = {0};
    if (data->read_field(data->source, field, arena, &ids, err) != HONE_OK)
        return hn_fail(err, HONE_ERROR_DATA, "the ids of the samples cannot be read: %s",
                       hn_message(err));
    /* A sample that is a batch has several ids. 'token_type_ids' are something else. */
    bool is_batch = ids.count && ids.count % data->rows == 0 &&
                    hn_title_role(data->fields.items[field].title, true) == HN_ROW_ID;
    if (out->title ? ids.count != out->theirs.count : ids.count != data->rows && !is_batch)
        return HONE_OK;
    out->title = out->title ? out->title : data->fields.items[field].title;
    join(arena, &out->ours, key->cells);
    join(arena, &out->theirs, ids);
    return HONE_OK;
}

static hone_status pair_by_title(hn_arena *arena, hn_sheet_columns keys, const hn_dataset *data,
                                 pairing *out, hone_error *err)
{
    for (size_t k = 0; k < keys.count; k++) {
        const hn_sheet_column *key = &keys.items[k];
        size_t i = key->title && !is_index(key->title) ? 0 : data->fields.count;
        while (i < data->fields.count && !hn_same_title(data->fields.items[i].title, key->title))
            i++;
        if (i < data->fields.count)
            HN_TRY(try_pair(arena, key, data, i, out, err));
    }
    return HONE_OK;
}

/* If each file has one column of ids, they match even under different titles, such as "id" and
 * "ids". A title such as "user_id" must be the same in both. */
static hone_status pair_only_ids(hn_arena *arena, hn_sheet_columns keys, const hn_dataset *data,
                                 pairing *out, hone_error *err)
{
    const hn_sheet_column *key = NULL;
    size_t key_count = 0, field = 0, field_count = 0;
    for (size_t i = 0; i < keys.count; i++)
        if (!is_index(keys.items[i].title) && key_count++ == 0)
            key = &keys.items[i];
    if (key_count != 1 || (key->title && hn_title_role(key->title, true) != HN_ROW_ID))
        return HONE_OK;
    for (size_t i = 0; i < data->fields.count; i++)
        if (!data->fields.items[i].is_input &&
            hn_title_role(data->fields.items[i].title, key->title != NULL) == HN_ROW_ID &&
            field_count++ == 0)
            field = i;
    return field_count == 1 ? try_pair(arena, key, data, field, out, err) : HONE_OK;
}

/* A sample may have several rows in a run. */
static bool is_same_order(const pairing *pair)
{
    size_t each = pair->theirs.count ? pair->ours.count / pair->theirs.count : 0;
    bool same = each > 0 && pair->ours.count == each * pair->theirs.count;
    for (size_t i = 0; same && i < pair->ours.count; i++)
        same = hn_streq(pair->ours.items[i], pair->theirs.items[i / each]);
    return same;
}

static hone_status look_up(hn_arena *arena, const pairing *pair, hn_strings labels,
                           hn_label_match *out, hone_error *err)
{
    if (is_same_order(pair))
        return HONE_OK;
    hn_map index = {.arena = arena};
    for (size_t i = 0; i < pair->ours.count; i++)
        index_key(&index, pair->ours.items[i], &labels.items[i]);
    size_t *order = HN_ARRAY(arena, size_t, pair->theirs.count);
    for (size_t i = 0; i < pair->theirs.count; i++) {
        const char **label = hn_map_get(&index, hn_bytes_of(pair->theirs.items[i]));
        if (!label || (void *)label == &index)
            return hn_fail(err, HONE_ERROR_DATA,
                           "it has %s for the sample whose %s is '%.80s'; give each id one row",
                           label ? "different labels" : "no label", pair->title,
                           pair->theirs.items[i]);
        order[i] = (size_t)(label - labels.items);
    }
    *out = (hn_label_match){order, pair->theirs.count, labels.count, false};
    return HONE_OK;
}

/* Ids that match no field of the samples must show that the rows are in the samples' order. They do
 * if a field has the same values in the same order. Plain row numbers are accepted too, unless they
 * may stand for a field that is in another order. */
static hone_status check_order(hn_arena *arena, const hn_sheet_column *key, hn_strings labels,
                               const hn_dataset *data, hn_label_match *out, hone_error *err)
{
    const char *stray = first_out_of_order(arena, key->cells, data->rows), *other = NULL;
    for (size_t i = 0; i < data->fields.count; i++) {
        hn_data_field field = data->fields.items[i];
        hn_column_role role = hn_title_role(field.title, false);
        pairing pair = {0};
        if (field.is_input || role == HN_ROW_LABEL ||
            try_pair(arena, key, data, i, &pair, NULL) != HONE_OK || !pair.title)
            continue;
        if (is_same_order(&pair) && (stray || (role == HN_ROW_INDEX && is_index(key->title))))
            return HONE_OK;
        if (!is_same_order(&pair) &&
            ((role == HN_ROW_ID && !is_index(key->title)) ||
             look_up(arena, &pair, labels, &(hn_label_match){0}, NULL) == HONE_OK))
            other = role == HN_ROW_INDEX ? "index" : hn_format(arena, "'%.40s'", field.title);
    }
    bool is_titled = key->title && !is_index(key->title);
    const char *own = is_titled    ? hn_format(arena, "its column '%.40s'", key->title)
                      : key->title ? "its index"
                                   : "its column of ids";
    if (other)
        return hn_fail(err, HONE_ERROR_DATA,
                       "its rows may be in the order of the samples, or %s may stand for their %s; "
                       "call the ids 'id' in both files, or give the labels alone, in the order of "
                       "the samples",
                       own, other);
    if (stray)
        return hn_fail(err, HONE_ERROR_DATA,
                       "the samples have no ids to match with %s, where '%.40s' is not the "
                       "number of its row; save their ids with them as '%.40s', or give the "
                       "labels alone, in the order of the samples",
                       own, stray, is_titled ? key->title : "id");
    out->by_order_alone |= !is_index(key->title);
    return HONE_OK;
}

static hone_status match_ids(hn_arena *arena, const hn_label_table *table, const hn_dataset *data,
                             hn_label_match *out, hone_error *err)
{
    pairing pair = {0};
    HN_TRY(pair_by_title(arena, table->ids, data, &pair, err));
    if (!pair.title)
        HN_TRY(pair_by_title(arena, table->others, data, &pair, err));
    if (!pair.title)
        HN_TRY(pair_only_ids(arena, table->ids, data, &pair, err));
    if (pair.title)
        return look_up(arena, &pair, table->labels, out, err);
    for (size_t i = 0; i < table->ids.count; i++)
        HN_TRY(check_order(arena, &table->ids.items[i], table->labels, data, out, err));
    return HONE_OK;
}

/* A path, and then each shorter tail of it. */
static hn_strings tails_of(hn_arena *arena, const char *path)
{
    char *copy = hn_strdup(arena, path);
    for (char *slash = strchr(copy, '\\'); slash; slash = strchr(slash, '\\'))
        *slash = '/';
    hn_strings tails = {0};
    HN_PUSH(arena, tails, copy);
    for (const char *slash = strchr(copy, '/'); slash; slash = strchr(slash + 1, '/'))
        HN_PUSH(arena, tails, slash + 1);
    return tails;
}

/* The ways to name an image: the longest path first, and then each without its extension. */
static hn_strings spellings_of(hn_arena *arena, const hn_image_file *image)
{
    hn_strings spellings = tails_of(arena, image->name);
    const char *dot = strrchr(hn_path_name(image->name), '.');
    for (size_t i = 0, count = dot ? spellings.count : 0; i < count; i++) {
        const char *tail = spellings.items[i];
        size_t size = strlen(tail) > strlen(dot) ? strlen(tail) - strlen(dot) : 0;
        HN_PUSH(arena, spellings, hn_string_from(arena, (hn_bytes){(const uint8_t *)tail, size}));
    }
    return spellings;
}

/* Keys may have more or less of an image's path than hone sees, but the part that matches must be
 * that image's alone. *found counts the images that the column knows of, even on failure. */
static hone_status match_names(hn_arena *arena, const hn_sheet_column *key, hn_strings labels,
                               const hn_dataset *data, size_t *order, size_t *found,
                               hone_error *err)
{
    hn_map index = {.arena = arena}, owners = {.arena = arena};
    for (size_t i = 0; i < labels.count; i++) {
        hn_strings tails = tails_of(arena, key->cells.items[i]);
        for (size_t k = 0; k < tails.count; k++)
            index_key(&index, tails.items[k], &labels.items[i]);
    }
    hn_strings *spellings = HN_ARRAY(arena, hn_strings, data->rows);
    for (size_t i = 0; i < data->rows; i++) {
        spellings[i] = spellings_of(arena, &data->images[i]);
        for (size_t k = 1; k < spellings[i].count; k++)
            index_key(&owners, spellings[i].items[k], (const char **)&data->images[i].name);
    }
    hone_status status = HONE_OK;
    for (size_t i = 0; i < data->rows; i++) {
        const char **label = NULL;
        size_t k = 0;
        while (k < spellings[i].count &&
               !(label = hn_map_get(&index, hn_bytes_of(spellings[i].items[k]))))
            k++;
        *found += label != NULL;
        if (status != HONE_OK)
            continue;
        if (!label || (void *)label == &index)
            status = hn_fail(err, HONE_ERROR_DATA, "it has %s for the image '%s'",
                             label ? "different labels" : "no label", data->images[i].name);
        else if (k > 0 && hn_map_get(&owners, hn_bytes_of(spellings[i].items[k])) == &owners)
            status = hn_fail(err, HONE_ERROR_DATA,
                             "'%s' may be the image '%s' or another; name each with its folder "
                             "and extension",
                             spellings[i].items[k], data->images[i].name);
        else
            order[i] = (size_t)(label - labels.items);
    }
    return status;
}

/* If the folders are called by numbers, there must be a row for each and no other. Otherwise the
 * numbers may be ids of images. */
static bool match_folders(hn_arena *arena, const hn_sheet_column *key, hn_strings labels,
                          const hn_dataset *data, size_t *order)
{
    hn_map index = {.arena = arena}, folders = {.arena = arena};
    for (size_t i = 0; i < labels.count; i++) {
        hn_strings tails = tails_of(arena, key->cells.items[i]);
        index_key(&index, tails.items[tails.count - 1], &labels.items[i]);
    }
    bool all_numbers = true;
    for (size_t i = 0; i < data->rows; i++) {
        const char *folder = data->images[i].folder;
        const char **label = folder ? hn_map_get(&index, hn_bytes_of(folder)) : NULL;
        if (!label || (void *)label == &index)
            return false;
        order[i] = (size_t)(label - labels.items);
        *hn_map_slot(&folders, hn_bytes_of(folder)) = &folders;
        all_numbers = all_numbers && hn_cell_spelling(folder) == HN_DIGITS;
    }
    return !all_numbers || folders.count == labels.count;
}

/* Whether `a` comes after `b` once each run of digits is read as a number. */
static bool counts_later(const char *a, const char *b)
{
    static const char digits[] = "0123456789";
    size_t same = 0;
    while (a[same] && a[same] == b[same])
        same++;
    while (same > 0 && strchr(digits, a[same - 1]))
        same--;
    if (!strspn(a + same, digits) || !strspn(b + same, digits))
        return false;
    a += same + strspn(a + same, "0");
    b += same + strspn(b + same, "0");
    size_t ours = strspn(a, digits), theirs = strspn(b, digits);
    return ours != theirs ? ours > theirs : strncmp(a, b, ours) > 0;
}

static hone_status match_by_order(hn_arena *arena, const hn_dataset *data, hn_label_match *out,
                                  hone_error *err)
{
    size_t *order = HN_ARRAY(arena, size_t, data->rows);
    const char **names = HN_ARRAY(arena, const char *, data->rows);
    for (size_t i = 0; i < data->rows; i++) {
        order[i] = data->images[i].position;
        names[order[i]] = data->images[i].name;
    }
    for (size_t i = 1; i < data->rows; i++)
        if (counts_later(names[i - 1], names[i]))
            return hn_fail(err, HONE_ERROR_DATA,
                           "it names no files, and '%s' comes before '%s' by letters but after it "
                           "by numbers; put each file's name before its label",
                           names[i - 1], names[i]);
    *out = (hn_label_match){order, data->rows, data->rows, true};
    return HONE_OK;
}

static hone_status match_images(hn_arena *arena, const hn_label_table *table,
                                const hn_dataset *data, hn_label_match *out, hone_error *err)
{
    size_t *order = HN_ARRAY(arena, size_t, data->rows), most_found = 0;
    *out = (hn_label_match){order, data->rows, table->labels.count, false};
    const hn_sheet_column *best = NULL;
    for (size_t i = 0; i < table->ids.count; i++) {
        const hn_sheet_column *key = &table->ids.items[i];
        size_t found = 0;
        (void)match_names(arena, key, table->labels, data, order, &found, NULL);
        /* Row numbers match 7.png too, so a column of file names goes first. */
        bool counts = !first_out_of_order(arena, key->cells, data->rows);
        found = counts && table->ids.count > 1 ? found > 0 : 2 * found;
        found += found && hn_is_image_name(key->cells.items[0]) ? 2 * data->rows : 0;
        best = found > most_found ? key : best;
        most_found = found > most_found ? found : most_found;
    }
    for (size_t i = 0; !best && i < table->ids.count; i++)
        if (match_folders(arena, &table->ids.items[i], table->labels, data, order))
            return HONE_OK;
    for (size_t i = 0; !best && i < table->ids.count; i++)
        if (first_out_of_order(arena, table->ids.items[i].cells, data->rows))
            best = &table->ids.items[i];
    if (best)
        return match_names(arena, best, table->labels, data, order, &most_found, err);
    return match_by_order(arena, data, out, err);
}

hone_status hn_match_labels(hn_arena *arena, const hn_label_table *table, const hn_dataset *data,
                            hn_label_match *out, hone_error *err)
{
    *out = hn_labels_in_order(data);
    if (data->images)
        return match_images(arena, table, data, out, err);
    return match_ids(arena, table, data, out, err);
}
