/* The running sums behind one output's figures. */
#ifndef HN_MEASURE_POOL_H
#define HN_MEASURE_POOL_H

#include "tensor/tensor.h"

/* Of products of the expected (e) and actual (a) elements. */
typedef struct hn_products {
    double ee, ea, aa;
} hn_products;

/* A zeroed one is empty. */
typedef struct hn_pool {
    uint64_t elements, equal;
    uint64_t unmatched; /* NaNs and infinities that the other side does not have */
    uint64_t rows, agreeing_rows;
    double max_error, error_sum, error_squares;
    double magnitude, excess;
    double least_scale; /* for the tolerance; set it before adding */
    hn_products plain, centered;
} hn_pool;

/* The tensors have the same type and shape. `tolerance` is the share of the tensor's scale, and of
 * the element itself, by which a float may differ. */
void hn_pool_add(hn_pool *pool, const hn_tensor *expected, const hn_tensor *actual,
                 double tolerance);

#endif
