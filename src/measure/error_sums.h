/* The running sums behind one output's figures. */
#ifndef HN_MEASURE_ERROR_SUMS_H
#define HN_MEASURE_ERROR_SUMS_H

#include "tensor/tensor.h"

/* Of products of the expected (e) and actual (a) elements. */
typedef struct hn_dot_products {
    double ee, ea, aa;
} hn_dot_products;

/* A zeroed one is empty. */
typedef struct hn_error_sums {
    uint64_t elements, equal;
    uint64_t unmatched; /* NaNs and infinities that the other side does not have */
    uint64_t rows, agreeing_rows;
    double max_error, error_sum, error_squares;
    double magnitude, excess;
    double least_scale; /* for the tolerance; set it before adding */
    hn_dot_products plain, centered;
} hn_error_sums;

/* The tensors have the same type and shape. `tolerance` is the share of the tensor's scale, and of
 * the element itself, by which a float may differ. */
void hn_error_sums_add(hn_error_sums *sums, const hn_tensor *expected, const hn_tensor *actual,
                       double tolerance);

#endif
