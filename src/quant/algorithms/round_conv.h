/* The weights of a convolution as hone's kernels take them: a row for each filter, tap by tap. */
#ifndef HN_QUANT_ALGORITHMS_ROUND_CONV_H
#define HN_QUANT_ALGORITHMS_ROUND_CONV_H

#include "quant/algorithms/conv_forms.h"
#include "quant/calibrate/calibration.h"
#include "quant/scope.h"

/* All live in the model's arena, and all but the weights may be NULL. */
typedef struct hn_conv_constants {
    const hn_tensor *weights, *scales, *bias, *gains, *means;
    int zero_point; /* for bytes */
} hn_conv_constants;

/* False if integers cannot hold its weights. */
bool hn_round_conv(const hn_quant_job *job, const hn_layer *layer, hn_conv_form form,
                   hn_conv_constants *out);

/* The statistics that it can use for bytes. */
hn_watch hn_watch_conv(const hn_layer *layer, const hn_quant_recipe *recipe);

#endif
