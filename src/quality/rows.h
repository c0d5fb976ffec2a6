/* Matching the rows that two models select, in any order. */
#ifndef HN_QUALITY_ROWS_H
#define HN_QUALITY_ROWS_H

#include "quality/checks.h"

typedef struct hn_row_count {
    size_t rows, lost; /* of the side that has more, and those of them without a partner */
} hn_row_count;

/* Leaves in both records, for the outputs that hold a selection, only the rows that both have, in
 * the same order. Outputs of one selection, such as boxes and their labels, are matched together.
 * `counts` has a slot for each output. One whose type differs is left as it is. */
void hn_match_rows(hn_arena *arena, const hn_output_role *outputs, size_t count,
                   hn_record *expected, hn_record *actual, hn_row_count *counts);

#endif
