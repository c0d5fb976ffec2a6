/* Labels in a text file: plain lines, a table with or without a header, or JSON. */
#ifndef HN_DATA_LABEL_TEXT_H
#define HN_DATA_LABEL_TEXT_H

#include <jansson.h>

#include "base/path.h"

typedef struct hn_label_row {
    const char *key; /* the file that it is about, a row's number, or NULL */
    const char *label;
} hn_label_row;

typedef HN_VEC(hn_label_row) hn_label_rows;

/* `text` is UTF-8. Messages do not name the file. */
hone_status hn_label_rows_read(hn_arena *arena, const char *text, hn_label_rows *out,
                               hone_error *err);

/* The text as a list of classes: for each, its line. Empty if it is a JSON object. */
hn_strings hn_class_lines_read(hn_arena *arena, const char *text);

/* The same for a text that is not JSON, whatever it starts with. With `signs`, a line of just
 * '#', ',' or ';' is a class too. */
hn_strings hn_class_lines_of(hn_arena *arena, const char *text, bool signs);

/* Of a table that numbers its classes: each key is a number. Empty for any other text. */
hn_label_rows hn_class_table_of(hn_arena *arena, const char *text);

/* An object or a list, which lives as long as the arena. */
hone_status hn_json_parse(hn_arena *arena, const char *text, json_t **out, hone_error *err);

/* Whether the text spells a whole number, be it as "7", "7.0", "7,0" or "7e+00". */
bool hn_label_number(hn_arena *scratch, const char *text, int64_t *out);

#endif
