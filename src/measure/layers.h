/* Comparing the inner values of two models, to find where they begin to differ. */
#ifndef HN_MEASURE_LAYERS_H
#define HN_MEASURE_LAYERS_H

#include "measure/compare.h"

typedef struct hn_layer_difference {
    const char *node, *op_type; /* of the reference's node that makes the value */
    hn_difference difference;   /* its name is the value's */
    bool thinned;               /* the figures are of an even selection of its rows */
} hn_layer_difference;

/* In the order in which the reference computes them. */
typedef HN_VEC(hn_layer_difference) hn_layer_differences;

typedef struct hn_layer_side {
    const hn_model *model;
    hn_session_options options;
} hn_layer_side;

typedef struct hn_layer_job {
    const hn_runtime *runtime;
    hn_layer_side reference, candidate;
    hn_samples *samples;     /* made for the reference */
    size_t count;            /* the first this many are run */
    const hn_logger *logger; /* told of the progress; may be NULL */
} hn_layer_job;

/* The value as its readers get it, which may be through a QuantizeLinear and a DequantizeLinear. */
const hn_value *hn_value_as_read(const hn_value *value);

/* Pairs the tensors of the main graphs by name. One that is read only through a QuantizeLinear and
 * a DequantizeLinear counts as it comes out of those. Only one sample's values are held at a time,
 * and of those a bounded amount. */
hone_status hn_layers_compare(hn_arena *arena, const hn_layer_job *job, hn_layer_differences *out,
                              hone_error *err);

#endif
