/* A file of labels or of class names, in any encoding, beside samples with ids or images. */
#include "../fuzz.h"
#include "data/class_names.h"
#include "data/formats/readers.h"
#include "data/label_match.h"

const bool fuzz_reads_words = true;

static const char *const ids[] = {"2", "0", "1"};

static hone_status read_ids(void *source, size_t field, hn_arena *arena, hn_strings *out,
                            hone_error *err)
{
    (void)source, (void)field, (void)err;
    for (size_t i = 0; i < HN_COUNT(ids); i++)
        HN_PUSH(arena, *out, ids[i]);
    return HONE_OK;
}

static void match(hn_arena *arena, const hn_label_table *table, hn_dataset data, const char *text)
{
    hn_label_match found;
    data.rows = HN_COUNT(ids);
    if (hn_match_labels(arena, table, &data, &found, NULL) != HONE_OK || !found.order)
        return;
    fuzz_require(found.examples == data.rows, "each sample is matched", text);
    fuzz_require(found.by_order_alone || found.rows == table->labels.count, "all rows count", text);
    for (size_t i = 0; i < data.rows; i++)
        fuzz_require(found.order[i] < found.rows, "each sample gets a row of the file", text);
}

void fuzz(hn_arena *arena, hn_bytes input)
{
    static const hn_image_file images[] = {{.name = "a.png"},
                                           {.name = "0/b c.jpg", .folder = "0", .position = 1},
                                           {.name = "0/1.png", .folder = "0", .position = 2}};
    static hn_data_field fields[] = {{"id", false}, {"", false}};
    const char *path = fuzz_file(arena, "labels", input), *text = hn_string_from(arena, input);
    hn_strings names;
    (void)hn_class_names_read(arena, path, &names, NULL);
    hn_label_table table;
    if (hn_read_labels((hn_data_source){.arena = arena, .path = path}, &table, NULL) != HONE_OK ||
        table.labels.count == 0)
        return;
    for (size_t i = 0; i < table.ids.count; i++)
        fuzz_require(table.ids.items[i].cells.count == table.labels.count, "each label has its ids",
                     text);
    match(arena, &table, (hn_dataset){0}, text);
    match(arena, &table, (hn_dataset){.images = images}, text);
    for (size_t i = 0; i < HN_COUNT(fields); i++)
        match(arena, &table, (hn_dataset){.fields = {&fields[i], 1, 1}, .read_field = read_ids},
              text);
}
