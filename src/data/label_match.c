#include "data/label_match.h"

#include "base/map.h"
#include "data/formats/cell.h"

/* What a key leads to: the label of a row, or else the index itself, if rows disagree. */
static void index_key(hn_map *index, const char *key, const char **label)
{
    void **slot = hn_map_slot(index, hn_bytes_of(key));
    bool clash = *slot && (*slot == index || !hn_streq(*(const char **)*slot, *label));
    *slot = clash ? (void *)index : (void *)label;
}

/* The first cell that is not the number of its row, counted from 0 or from 1; else NULL. A row of
 * the samples may have several labels in a run. */
static const char *first_out_of_turn(hn_arena *arena, hn_strings cells, size_t rows)
{
    size_t each = cells.count % rows == 0 ? cells.count / rows : 1, step = 1;
    int64_t first = 0, number;
    for (size_t i = 0; i < cells.count; i++) {
        if (!hn_cell_integer(arena, cells.items[i], &number))
            return cells.items[i];
        first = i == 0 ? number == 1 : first;
        step = i == 1 && number == first ? each : step;
        if (number != first + (int64_t)(i / step))
            return cells.items[i];
    }
    return NULL;
}

static bool is_index(const char *title)
{
    return title && hn_title_role(title, true) == HN_ROW_INDEX;
}

static const char *describe(hn_arena *arena, const hn_key_column *key)
{
    if (!key->title || is_index(key->title))
        return key->title ? "its index" : "its column of ids";
    return hn_format(arena, "its column '%.40s'", key->title);
}

/* Keys that the samples do not have must be the rows' numbers, in order. Shuffled numbers are no
 * proof of anything: the samples may have been shuffled along with them. */
static hone_status check_unmatched(hn_arena *arena, hn_key_columns keys, size_t rows,
                                   hone_error *err)
{
    for (size_t i = 0; i < keys.count; i++) {
        const hn_key_column *key = &keys.items[i];
        const char *stray = first_out_of_turn(arena, key->cells, rows);
        if (stray)
            return hn_fail(err, HONE_ERROR_DATA,
                           "the samples have no ids to match with %s, where '%.40s' is not the "
                           "number of its row; save their ids with them as '%.40s', or give the "
                           "labels alone, in the order of the samples",
                           describe(arena, key), stray,
                           key->title && !is_index(key->title) ? key->title : "id");
    }
    return HONE_OK;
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

static hone_status try_pair(hn_arena *arena, const hn_key_column *key, const hn_dataset *data,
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

static hone_status pair_by_title(hn_arena *arena, hn_key_columns keys, const hn_dataset *data,
                                 pairing *out, hone_error *err)
{
    for (size_t k = 0; k < keys.count; k++) {
        const hn_key_column *key = &keys.items[k];
        size_t i = key->title && !is_index(key->title) ? 0 : data->fields.count;
        while (i < data->fields.count && !hn_same_title(data->fields.items[i].title, key->title))
            i++;
        if (i < data->fields.count)
            HN_TRY(try_pair(arena, key, data, i, out, err));
    }
    return HONE_OK;
}

/* With the likeliest ids of the samples, such as 'sample_ids' for 'id', or an index for an index.
 */
static hone_status pair_by_role(hn_arena *arena, const hn_key_column *key, const hn_dataset *data,
                                pairing *out, hone_error *err)
{
    static const struct {
        hn_column_role role;
        bool surely;
    } passes[] = {
        {HN_ROW_INDEX, true}, {HN_ROW_ID, true}, {HN_ROW_ID, false}, {HN_ROW_INDEX, true}};
    for (size_t pass = !is_index(key->title); pass < HN_COUNT(passes); pass++)
        for (size_t i = 0; !out->title && i < data->fields.count; i++)
            if (!data->fields.items[i].is_input &&
                hn_title_role(data->fields.items[i].title, passes[pass].surely) ==
                    passes[pass].role)
                HN_TRY(try_pair(arena, key, data, i, out, err));
    return HONE_OK;
}

static const hn_key_column *likeliest(hn_key_columns keys)
{
    for (int pass = 0; pass < 2; pass++)
        for (size_t i = 0; i < keys.count; i++) {
            const char *title = keys.items[i].title;
            if (!title || (pass ? !is_index(title) : hn_title_role(title, true) == HN_ROW_ID))
                return &keys.items[i];
        }
    return keys.items;
}

static bool is_in_step(const pairing *pair)
{
    size_t each = pair->theirs.count ? pair->ours.count / pair->theirs.count : 0;
    for (size_t i = 0; each && i < pair->ours.count; i++)
        if (i / each == pair->theirs.count ||
            !hn_streq(pair->ours.items[i], pair->theirs.items[i / each]))
            return false;
    return each > 0;
}

static hone_status look_up(hn_arena *arena, const pairing *pair, hn_strings labels,
                           hn_label_match *out, hone_error *err)
{
    if (is_in_step(pair))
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
                           label ? "different labels" : "no label",
                           *pair->title ? pair->title : "index", pair->theirs.items[i]);
        order[i] = (size_t)(label - labels.items);
    }
    *out = (hn_label_match){order, pair->theirs.count, labels.count, false};
    return HONE_OK;
}

static hone_status refuse_to_choose(hn_arena *arena, const hn_key_column *key, const char *title,
                                    hone_error *err)
{
    return hn_fail(err, HONE_ERROR_DATA,
                   "its rows may be in the order of the samples, or %s may stand for their %s, "
                   "which is in another; call the ids 'id' in both files, or give the labels "
                   "alone, in the order of the samples",
                   describe(arena, key),
                   is_index(title) ? "index" : hn_format(arena, "'%.40s'", title));
}

/* Row numbers prove nothing if the samples have the same numbers in another order. */
static hone_status check_for_rivals(hn_arena *arena, const hn_label_table *table,
                                    const hn_key_column *key, const hn_dataset *data,
                                    hone_error *err)
{
    for (size_t i = 0; i < data->fields.count; i++) {
        pairing pair = {0};
        hn_label_match match = {0};
        hn_data_field field = data->fields.items[i];
        if (field.is_input || hn_title_role(field.title, false) == HN_ROW_LABEL ||
            try_pair(arena, key, data, i, &pair, NULL) != HONE_OK || !pair.title ||
            look_up(arena, &pair, table->labels, &match, NULL) != HONE_OK || !match.order)
            continue;
        hn_map distinct = {.arena = arena};
        for (size_t row = 0; row < pair.theirs.count; row++)
            *hn_map_slot(&distinct, hn_bytes_of(pair.theirs.items[row])) = &distinct;
        if (distinct.count == pair.theirs.count)
            return refuse_to_choose(arena, key, field.title, err);
    }
    return HONE_OK;
}

static hone_status match_ids(hn_arena *arena, const hn_label_table *table, const hn_dataset *data,
                             hn_label_match *out, hone_error *err)
{
    pairing pair = {0};
    HN_TRY(pair_by_title(arena, table->keys, data, &pair, err));
    if (!pair.title)
        HN_TRY(pair_by_title(arena, table->others, data, &pair, err));
    if (pair.title)
        return look_up(arena, &pair, table->labels, out, err);
    if (table->keys.count == 0)
        return HONE_OK;
    const hn_key_column *key = likeliest(table->keys);
    HN_TRY(pair_by_role(arena, key, data, &pair, err));
    if (pair.title && is_in_step(&pair))
        return HONE_OK;
    /* An index that counts its rows may have been reset, and then says nothing of the other file.
     */
    bool has_index = pair.title && (is_index(key->title) || is_index(pair.title));
    bool ours_counts =
        key->cells.count == data->rows && !first_out_of_turn(arena, key->cells, data->rows);
    if (has_index && !ours_counts && !first_out_of_turn(arena, pair.theirs, data->rows))
        return refuse_to_choose(arena, key, pair.title, err);
    if (pair.title && !(has_index && ours_counts))
        return look_up(arena, &pair, table->labels, out, err);
    HN_TRY(check_unmatched(arena, table->keys, data->rows, err));
    out->by_order_alone = !is_index(key->title);
    return check_for_rivals(arena, table, key, data, err);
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

/* The most telling first. */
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
static hone_status match_names(hn_arena *arena, const hn_key_column *key, hn_strings labels,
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

/* Numbers may be ids that happen to be names of folders too, unless there are just as many. */
static bool match_folders(hn_arena *arena, const hn_key_column *key, hn_strings labels,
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
    const hn_key_column *best = NULL;
    for (size_t i = 0; i < table->keys.count; i++) {
        const hn_key_column *key = &table->keys.items[i];
        size_t found = 0;
        (void)match_names(arena, key, table->labels, data, order, &found, NULL);
        /* Row numbers match 7.png too, so a column of file names goes first. */
        bool counts = !first_out_of_turn(arena, key->cells, data->rows);
        found = counts && table->keys.count > 1 ? found > 0 : 2 * found;
        found += found && hn_is_image_name(key->cells.items[0]) ? 2 * data->rows : 0;
        best = found > most_found ? key : best;
        most_found = found > most_found ? found : most_found;
    }
    for (size_t i = 0; !best && i < table->keys.count; i++)
        if (match_folders(arena, &table->keys.items[i], table->labels, data, order))
            return HONE_OK;
    for (size_t i = 0; !best && i < table->keys.count; i++)
        if (first_out_of_turn(arena, table->keys.items[i].cells, data->rows))
            best = &table->keys.items[i];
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
