/* Which columns of a sheet go to which input, and how many rows make a sample. */
#ifndef HN_DATA_FORMATS_SHEET_LAYOUT_H
#define HN_DATA_FORMATS_SHEET_LAYOUT_H

#include "data/formats/readers.h"

typedef struct hn_sheet_input {
    const hn_model_input *input;
    const hn_type *type;    /* of its tensor */
    HN_VEC(size_t) columns; /* in the order of its elements */
    int rank;               /* of one sample */
    int64_t *dims;
} hn_sheet_input;

typedef struct hn_sheet_layout {
    hn_sheet sheet;
    size_t rows_per_sample;
    bool is_one_tensor; /* all rows together are one example */
    HN_VEC(hn_sheet_input) inputs;
} hn_sheet_layout;

/* For both, the sheet's header has been taken off its rows. */
hone_status hn_sheet_lay_out(hn_arena *arena, const hn_sheet *sheet, const hn_model_inputs *inputs,
                             hn_sheet_layout *out, hone_error *err);

/* The rows must last as long as the source's arena. */
hone_status hn_sheet_samples(const hn_data_source *source, const hn_sheet *sheet, hn_dataset *out,
                             hone_error *err);

#endif
