/* Telling the header of a table of samples from its data. */
#ifndef HN_DATA_FORMATS_TABLE_HEADER_H
#define HN_DATA_FORMATS_TABLE_HEADER_H

#include "data/formats/table.h"
#include "data/inputs.h"

/* The input that a title names, or NULL. *element is the 3 of "x_3", "x[3]", "x.3" or "x3", and -1
 * for the name alone. */
const hn_model_input *hn_titled_input(hn_arena *scratch, const hn_model_inputs *inputs,
                                      const char *title, int64_t *element);

/* *titles is empty if there is no header, and *first is the first row of data. Fails where the
 * first row may be either. The table has a row at least. */
hone_status hn_sheet_find_header(hn_arena *arena, const hn_sheet *table,
                                 const hn_model_inputs *inputs, hn_strings *titles, size_t *first,
                                 hone_error *err);

#endif
