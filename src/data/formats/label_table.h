/* Labels in a text file: plain lines, a table with or without a header, JSON or JSON Lines. */
#ifndef HN_DATA_FORMATS_LABEL_TABLE_H
#define HN_DATA_FORMATS_LABEL_TABLE_H

#include "data/formats/table.h"

/* A column that says which sample each label is for. */
typedef struct hn_key_column {
    const char *title; /* NULL if the file has no header */
    hn_strings cells;  /* one for each row */
} hn_key_column;

typedef HN_VEC(hn_key_column) hn_key_columns;

typedef struct hn_label_table {
    hn_strings labels;
    hn_key_columns keys;
    hn_key_columns others; /* keys only if the samples have them too */
} hn_label_table;

/* `text` is UTF-8. Messages do not name the file. */
hone_status hn_label_table_read(hn_arena *arena, const char *text, hn_label_table *out,
                                hone_error *err);

/* Without the blanks around it, no-break spaces too. */
const char *hn_trimmed(hn_arena *arena, const char *text);

/* Each line without its quotes, but for comments and a header that says "label". With `signs`, a
 * line of just '#', ',' or ';' is kept: it may be a class of a model that reads text. */
hn_strings hn_class_lines_of(hn_arena *arena, const char *text, bool signs);

/* The text as a list of classes: for each, its line. Empty if it is a table of labels. */
hn_strings hn_class_lines_read(hn_arena *arena, const char *text);

#endif
