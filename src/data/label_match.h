/* Which row of a file of labels is about which sample. */
#ifndef HN_DATA_LABEL_MATCH_H
#define HN_DATA_LABEL_MATCH_H

#include "data/dataset.h"
#include "data/formats/label_table.h"

typedef struct hn_label_match {
    const size_t *order; /* for each example, its row of the file; NULL if they are in order */
    size_t examples;     /* that the samples have: their rows, or the ids of their batches */
    size_t rows;         /* that the file has */
    bool by_order_alone; /* the file's ids, or the images' names, had nothing to match */
} hn_label_match;

static inline hn_label_match hn_labels_in_order(const hn_dataset *data)
{
    return (hn_label_match){.examples = data->rows, .rows = data->rows};
}

/* Fails unless the ids say where each label belongs, or there are none. Rows with the same id
 * must have the same label. */
hone_status hn_match_labels(hn_arena *arena, const hn_label_table *table, const hn_dataset *data,
                            hn_label_match *out, hone_error *err);

#endif
