/* Telling the header of a sheet from its data. */
#ifndef HN_DATA_FORMATS_SHEET_HEADER_H
#define HN_DATA_FORMATS_SHEET_HEADER_H

#include "data/formats/sheet.h"
#include "data/inputs.h"

/* The input that a title names, or NULL. *element is the 3 of "x_3", "x[3]", "x.3" or "x3", and -1
 * for the name alone. */
const hn_model_input *hn_titled_input(hn_arena *scratch, const hn_model_inputs *inputs,
                                      const char *title, int64_t *element);

/* Moves the header, if there is one, from the rows to the titles, and drops any title rows above
 * it. `inputs` is NULL for labels and class names. For samples, it fails if the first row may be
 * either a header or a sample. */
hone_status hn_sheet_take_header(hn_arena *arena, hn_sheet *sheet, const hn_model_inputs *inputs,
                                 hone_error *err);

#endif
