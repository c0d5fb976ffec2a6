/* What a file of labels holds, whatever its format. */
#ifndef HN_DATA_FORMATS_LABEL_TABLE_H
#define HN_DATA_FORMATS_LABEL_TABLE_H

#include "data/formats/sheet.h"
#include "tensor/tensor.h"

typedef struct hn_label_table {
    /* One for each row. Beside an `array` that has ids, they are the numbers of its rows. */
    hn_strings labels;
    const hn_tensor *array;  /* the labels, if the file keeps them so; else NULL */
    hn_sheet_columns ids;    /* columns that say which sample each label is for */
    hn_sheet_columns others; /* ids only if the samples have a field of the same title */
    hn_strings classes;      /* the file as a list of classes; set even if it fails as a table */
    bool has_header;         /* as a table; the first of `classes` may then be no class */
} hn_label_table;

/* Sorts columns of equal length, of which number `label` holds the labels. */
void hn_label_table_fill(hn_arena *arena, hn_sheet_columns columns, size_t label,
                         hn_label_table *out);

bool hn_all_differ(hn_arena *arena, hn_strings cells);

#endif
