/* Which rows of a table are samples, and which of its columns go to which input. */
#ifndef HN_DATA_FORMATS_TABLE_LAYOUT_H
#define HN_DATA_FORMATS_TABLE_LAYOUT_H

#include "data/formats/table.h"
#include "data/inputs.h"

typedef struct hn_sheet_input {
    const hn_model_input *input;
    const hn_type *type;    /* of its tensor */
    HN_VEC(size_t) columns; /* in the order of its elements */
    int rank;               /* of one sample */
    int64_t *dims;
} hn_sheet_input;

typedef struct hn_sheet_layout {
    hn_strings titles; /* one for each column, or none */
    const hn_sheet_row *rows;
    size_t count, width;
    const char *unit; /* what a row's `line` counts */
    size_t rows_per_sample;
    bool is_one_tensor; /* all rows together are one example */
    HN_VEC(hn_sheet_input) inputs;
} hn_sheet_layout;

/* With `has_header`, the first row is known to be one. */
hone_status hn_sheet_lay_out(hn_arena *arena, const hn_sheet *table, bool has_header,
                             const hn_model_inputs *inputs, hn_sheet_layout *out, hone_error *err);

#endif
