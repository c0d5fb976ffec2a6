/* Float32 weights are read a panel at a time: neighbouring filters of one group, side by side. */
#ifndef HN_QUANT_ALGORITHMS_PANEL_H
#define HN_QUANT_ALGORITHMS_PANEL_H

#include "quant/floats.h"
#include "quant/layer.h"

typedef struct hn_panel {
    size_t group, first, width;       /* `first` counts within the group */
    size_t first_output, first_input; /* these count through all groups */
} hn_panel;

/* The last panel of a group may be narrower than `width`. */
static inline size_t hn_panel_count(const hn_weight *w, size_t width)
{
    return w->groups * ((w->filters + width - 1) / width);
}

static inline hn_panel hn_panel_at(const hn_weight *w, size_t width, size_t index)
{
    size_t in_group = hn_panel_count(w, width) / w->groups, group = index / in_group;
    size_t first = index % in_group * width, rest = w->filters - first;
    return (hn_panel){group, first, rest < width ? rest : width, group * w->filters + first,
                      group * w->inputs};
}

/* Where the panel's first weight for one tap of one input lies. */
HN_KERNEL size_t hn_panel_offset(hn_strides strides, hn_panel panel, size_t input, size_t tap)
{
    return panel.group * strides.group + panel.first * strides.filter + input * strides.input + tap;
}

/* Of a float32 matrix, without its gains. */
static inline float hn_matrix_at(const hn_weight *w, size_t input, size_t filter)
{
    return hn_float_at(w->tensor->data, filter * w->strides.filter + input * w->strides.input);
}

/* A panel's rows lie too far apart for the processor to fetch the next one by itself. */
HN_KERNEL void hn_prefetch(const uint8_t *data, size_t size)
{
#ifdef __GNUC__
    for (size_t at = 0; at < size; at += 64)
        __builtin_prefetch(data + at);
#else
    (void)data;
    (void)size;
#endif
}

/* The panel's weights for one tap of one input, with their gains. */
HN_KERNEL void hn_panel_read(const hn_weight *w, hn_panel panel, size_t input, size_t tap,
                             float *restrict row)
{
    size_t stride = w->strides.filter, at = hn_panel_offset(w->strides, panel, input, tap);
    const uint8_t *data = w->tensor->data + at * sizeof(float);
    float gain = w->input_gains ? w->input_gains[panel.first_input + input] : 1;
    if (stride == 1) { /* apart, so that it becomes vector code */
        if (input + 2 < w->inputs)
            hn_prefetch(data + 2 * w->strides.input * sizeof(float), panel.width * sizeof(float));
        for (size_t i = 0; i < panel.width; i++)
            row[i] = hn_float_at(data, i) * gain;
    } else {
        for (size_t i = 0; i < panel.width; i++)
            row[i] = hn_float_at(data, i * stride) * gain;
    }
    for (size_t i = 0; w->filter_gains && i < panel.width; i++)
        row[i] *= w->filter_gains[panel.first_output + i];
}

#endif
