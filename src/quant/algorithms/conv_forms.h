/* Which of hone's kernels a convolution gets, by a model of their costs. It depends on no machine,
 * so that a recipe gives the same model everywhere. */
#ifndef HN_QUANT_ALGORITHMS_CONV_FORMS_H
#define HN_QUANT_ALGORITHMS_CONV_FORMS_H

#include "quant/layer.h"

/* From the most accurate to the least. */
typedef enum hn_arithmetic { HN_IN_FLOATS, HN_IN_WORDS, HN_IN_BYTES } hn_arithmetic;

/* Of a picture; a sequence has height 1. */
typedef struct hn_extent {
    double height, width;
} hn_extent;

typedef struct hn_conv_form {
    hn_arithmetic arithmetic;
    bool winograd;
    size_t run;    /* of bytes */
    double cycles; /* for one sample */
} hn_conv_form;

/* Of a Conv or a pool, whose window has that shape. */
bool hn_window_suits_kernels(const hn_node *node, hn_ints taps);

/* Why no kernel can take the convolution, or NULL. */
const char *hn_conv_obstacle(const hn_layer *layer);

/* The fastest for a result of that extent, no coarser than `coarsest`, and with runs of at most
 * `longest_run`. */
hn_conv_form hn_choose_conv_form(const hn_layer *layer, hn_extent result, hn_arithmetic coarsest,
                                 size_t longest_run);

/* What the runtime's own kernel takes, in float. */
double hn_runtime_conv_cycles(const hn_layer *layer, hn_extent result);

/* Whether its window neither strides nor dilates. */
bool hn_has_dense_window(const hn_node *conv);

#endif
