/* A value as rows of numbers, which is how every measure reads it: one row for each example, token,
 * pixel or box, and one column for each class, feature or quantity. */
#ifndef HN_QUALITY_MATRIX_H
#define HN_QUALITY_MATRIX_H

#include "data/padding.h"
#include "quality/origin.h"

typedef struct hn_row_matrix {
    const double *cells; /* row by row; a string stands as a hash */
    size_t rows, columns;
    size_t examples;    /* in the batch */
    const size_t *ends; /* the number of rows up to the end of each */
    bool has_tokens;    /* a mask goes with its rows, and those of padding are left out */
} hn_row_matrix;

/* The tensor itself, or what a sequence or map holds. NULL if there is nothing to read. */
const hn_tensor *hn_numbers_in(hn_arena *arena, const hn_datum *datum);

/* The axis of the columns, or -1 if every element is a row. */
int hn_column_axis(const hn_origin *origin, const hn_tensor *tensor, const hn_tensor *mask);

/* `mask_tensor` may be NULL. */
hn_row_matrix hn_row_matrix_of(hn_arena *arena, const hn_tensor *tensor, int column_axis,
                               hn_mask mask, const hn_tensor *mask_tensor);

/* For logits of [examples, tokens], with a column for each token. Padding gets no probability. */
hn_row_matrix hn_token_matrix(hn_arena *arena, const hn_tensor *tensor, hn_mask mask,
                              const hn_tensor *mask_tensor);

/* Of a selection, with a row for each thing selected, and its groups as the examples. */
hn_row_matrix hn_selection_matrix(hn_arena *arena, const hn_tensor *tensor,
                                  const hn_origin *origin);

static inline const double *hn_row(const hn_row_matrix *matrix, size_t row)
{
    return matrix->cells + row * matrix->columns;
}

#endif
