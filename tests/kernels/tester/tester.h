/* Holds every variant of the kernels to the operators' definitions, worked out in double precision,
 * and its sums to those of the portable one. */
#ifndef HONE_TESTS_TESTER_H
#define HONE_TESTS_TESTER_H

#include <float.h>
#include <math.h>
#include <string.h>

#include "compute/variant.h"
#include "support/unit.h"

extern const hk_variant *variant; /* that is being tested */
extern const hk_host host;

/* Each has an allocation of just its size, so that a sanitizer sees any step outside. */
void *new_array(size_t bytes);
float *new_floats(size_t count, double mean, double spread);
void free_arrays(void);

/* From -1 to 1. */
double draw(void);

/* If NaN is wanted, only that will do. */
#define assert_near(got, want, tolerance) near((got), (want), (tolerance), __LINE__)
void near(double got, double want, double tolerance, int line);

/* Each returns how many of its tests failed. */
int test_linear_layers(void);
int test_attention(void);
int test_convolutions(void);
int test_pools(void);
int test_blocks(void); /* which is the same for every variant */

#endif
