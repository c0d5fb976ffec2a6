#include "runtime/window.h"

#include "operators.h"

static void read_list(hk_node *node, const char *name, size_t count, size_t least, size_t *out)
{
    size_t given = hk_sizes_attribute(node, name, least, out, count);
    hk_require(node, given == 0 || given == count, "'%s' needs %zu numbers", name, count);
    for (size_t i = 0; i < given; i++)
        hk_require(node, out[i] <= HK_MOST_INPUTS, "'%s' cannot hold %zu", name, out[i]);
}

hk_window hk_read_window(hk_node *node)
{
    static const char *const auto_pads[] = {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER", NULL};
    size_t taps[2] = {1, 1}, strides[2] = {1, 1}, dilations[2] = {1, 1}, pads[4] = {0};
    size_t axes = hk_sizes_attribute(node, "kernel_shape", 1, taps, 2);
    read_list(node, "kernel_shape", axes, 1, taps);
    read_list(node, "strides", axes, 1, strides);
    read_list(node, "dilations", axes, 1, dilations);
    read_list(node, "pads", 2 * axes, 0, pads);
    hk_window w = {axes, .auto_pad = (hk_auto_pad)hk_word_attribute(node, "auto_pad", auto_pads),
                   .rounds_up = hk_size_attribute(node, "ceil_mode", 0, 1)};
    hk_require(node, !w.auto_pad || pads[0] + pads[1] + pads[2] + pads[3] == 0,
               "it takes 'pads' or 'auto_pad', but not both");
    w.down = w.across = (hk_axis){1, 1, .dilation = 1};
    for (size_t i = 0; i < axes; i++) {
        *(i + 1 < axes ? &w.down : &w.across) =
            (hk_axis){taps[i], strides[i], dilations[i], .before = pads[i]};
        w.after[i + 2 - axes] = pads[axes + i];
    }
    return w;
}

static hk_axis sweep_axis(hk_node *node, const hk_window *w, hk_axis axis, size_t after,
                          size_t inputs)
{
    axis.inputs = inputs;
    axis.taps = w->axes ? axis.taps : inputs;
    size_t reach = (axis.taps - 1) * axis.dilation + 1;
    if (inputs > 0 && (w->auto_pad == HK_MORE_AFTER || w->auto_pad == HK_MORE_BEFORE)) {
        size_t needed = (inputs - 1) / axis.stride * axis.stride + reach;
        size_t both = needed > inputs ? needed - inputs : 0;
        axis.before = (both + (w->auto_pad == HK_MORE_BEFORE)) / 2;
        after = both - axis.before;
    }
    size_t padded = axis.before + inputs + after;
    /* As in the runtime, a first window may overhang by less than a stride. */
    if (!hk_require(node, inputs > 0 && padded + axis.stride > reach,
                    "an axis of 'x' has size %zu, which is too small for a window of %zu", inputs,
                    reach))
        return axis;
    size_t rest = padded > reach ? padded - reach : 0;
    axis.outputs = (rest + w->rounds_up * (axis.stride - 1)) / axis.stride + 1;
    /* No window that only rounding adds may start in the padding behind. */
    axis.outputs -= w->rounds_up && (axis.outputs - 1) * axis.stride >= axis.before + inputs;
    return axis;
}

hk_sweep hk_sweep_over(hk_node *node, const hk_window *window, hk_tensor *x)
{
    bool fits = window->axes ? x->rank == window->axes + 2 : x->rank == 3 || x->rank == 4;
    if (!hk_require(node, fits, "'x' has %zu axes, which do not suit the window", x->rank))
        return (hk_sweep){0};
    int64_t one = 1, *height = x->rank == 4 ? &x->dims[1] : &one, *width = &x->dims[x->rank - 2];
    hk_sweep sweep = {(size_t)x->dims[0],
                      sweep_axis(node, window, window->down, window->after[0], (size_t)*height),
                      sweep_axis(node, window, window->across, window->after[1], (size_t)*width)};
    *height = (int64_t)sweep.down.outputs;
    *width = (int64_t)sweep.across.outputs;
    return sweep;
}
