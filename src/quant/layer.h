/* A node that multiplies by constant weights, seen as filters that each sum over some inputs. */
#ifndef HN_QUANT_LAYER_H
#define HN_QUANT_LAYER_H

#include "quant/emit/qdq_nodes.h"

/* In elements. The taps of a kernel lie side by side. */
typedef struct hn_weight_strides {
    size_t group, filter, input;
} hn_weight_strides;

/* A float step before the layers that share it: x * gains + offsets, along the last axis. */
typedef struct hn_smoothing {
    const hn_tensor *gains, *offsets; /* the latter may be NULL */
    hn_value *result;                 /* dequantized; NULL until its nodes are made */
} hn_smoothing;

typedef struct hn_qdq_layer {
    hn_node *node;
    hn_node *bias_add; /* the Add that gives a MatMul its bias, or NULL */

    hn_value *stored; /* the constant; the node may read it through a Transpose */
    int rank;
    const int64_t *dims; /* as the node reads it */
    hn_weight_strides from, to;
    size_t groups, filters, inputs, taps; /* filters and inputs are those of one group */
    int filter_axis;                      /* of the weights; -1 if they must have a single scale */
    bool has_channels;                    /* whether the inputs lie along one axis of x */
    int channel_axis;

    double *bias;      /* for each filter, or NULL */
    bool may_add_bias; /* if it has none */
    bool loose_addend; /* a Gemm's C that is no bias, and becomes an Add */

    /* Equalization, and Gemm's alpha: the layer reads (x - shift) / gain, and each weight is
     * multiplied by the gains of its input and its filter. Each may be NULL. */
    const float *input_gains, *input_shifts, *filter_gains;
    hn_smoothing *smoothing;

    const hn_channels *channels; /* of x as it was observed, or NULL */
    hn_grid input_grid;
} hn_qdq_layer;

/* Whether input 1 is a constant, perhaps a transposed matrix. */
bool hn_has_stored_weights(const hn_node *node);

/* For a node of HN_ROLE_LAYER. Gives the reason if it cannot be quantized as one, else NULL. With
 * `takes_add`, an Add of a constant row after a MatMul becomes its bias. */
const char *hn_layer_describe(hn_arena *arena, hn_node *node, bool takes_add, hn_qdq_layer *layer);

static inline size_t hn_layer_outputs(const hn_qdq_layer *layer)
{
    return layer->groups * layer->filters;
}

/* What the rest of the graph reads. */
static inline hn_value *hn_layer_result(const hn_qdq_layer *layer)
{
    return (layer->bias_add ? layer->bias_add : layer->node)->outputs[0];
}

/* Gives it a bias of zeros if it has none and may have one. Returns whether it has one now. */
bool hn_layer_ensure_bias(hn_arena *arena, hn_qdq_layer *layer);

/* Filters are read a panel at a time: neighbours in one group, side by side. */
enum { HN_PANEL_WIDTH = 64 };

typedef struct hn_panel {
    size_t group, first, width; /* `first` counts within the group */
} hn_panel;

size_t hn_panel_count(const hn_qdq_layer *layer);
hn_panel hn_panel_at(const hn_qdq_layer *layer, size_t index);

/* The panel's weights for one tap of one input, with their gains. */
static inline void hn_panel_read(const hn_qdq_layer *layer, const hn_tensor *weights,
                                 hn_panel panel, size_t input, size_t tap, float *restrict row)
{
    hn_weight_strides from = layer->from;
    size_t at = panel.group * from.group + panel.first * from.filter + input * from.input + tap;
    const uint8_t *data = weights->data + at * sizeof(float);
    if (from.filter == 1) {
        memcpy(row, data, panel.width * sizeof(float));
    } else {
        for (size_t i = 0; i < panel.width; i++)
            memcpy(&row[i], data + i * from.filter * sizeof(float), sizeof(float));
    }
    if (layer->input_gains) {
        float gain = layer->input_gains[panel.group * layer->inputs + input];
        for (size_t i = 0; i < panel.width; i++)
            row[i] *= gain;
    }
    if (layer->filter_gains) {
        const float *gains = layer->filter_gains + panel.group * layer->filters + panel.first;
        for (size_t i = 0; i < panel.width; i++)
            row[i] *= gains[i];
    }
}

#endif
