/* The convolutions and Pool in standard operators. They work in floats and in ONNX's layout, so the
 * runtime cancels their Transposes and runs them as it would the original's nodes. */
#include "quant/kernels/writer.h"
#include "rewrite/facts.h"

static const char *to_first(const hn_function_writer *w)
{
    return hn_rank(w->node->outputs[0]) == 4 ? "Transpose <perm = [0, 3, 1, 2]>"
                                             : "Transpose <perm = [0, 2, 1]>";
}

static void end_with_channels_last(hn_function_writer *w)
{
    LINE(w, "y = Transpose <perm = [%s]> (%s)",
         hn_rank(w->node->outputs[0]) == 4 ? "0, 2, 3, 1" : "0, 2, 1", w->last);
}

/* Those of the node's attributes that the standard operator has too. */
static const char *window_of(const hn_function_writer *w)
{
    static const char *const names[][2] = {{"kernel_shape", "ints"}, {"strides", "ints"},
                                           {"dilations", "ints"},    {"pads", "ints"},
                                           {"auto_pad", "string"},   {"group", "int"},
                                           {"ceil_mode", "int"},     {"count_include_pad", "int"}};
    hn_text text = {.arena = w->text.arena};
    for (size_t i = 0; i < HN_COUNT(names); i++)
        if (hn_attr_find(w->node, names[i][0]))
            hn_text_printf(&text, "%s%s: %s = @%s", text.size ? ", " : "", names[i][0], names[i][1],
                           names[i][0]);
    return hn_text_string(&text);
}

static void make_filters(hn_function_writer *w)
{
    w->last = "weights";
    if (hn_has_input(w, HK_CONV_SCALES)) {
        LINE(w, "by_filter = Unsqueeze (scales, axis1)");
        STEP(w, "Cast <to = 1> (%s)");
        STEP(w, "Mul (%s, by_filter)");
    }
    if (hn_has_input(w, HK_CONV_GAINS))
        STEP(w, "Mul (%s, gains)");
    hn_write_integers(w, "same", "0");
    hn_write_integers(w, "rest", "-1");
    LINE(w, "taps = Constant <value_ints: ints = @kernel_shape> ()\n"
            "filter_shape = Concat <axis = 0> (same, taps, rest)");
    STEP(w, "Reshape (%s, filter_shape)");
    LINE(w, "filters = %s (%s)", to_first(w), w->last);
}

static void add_residual(hn_function_writer *w, bool is_first)
{
    if (!hn_has_input(w, HK_CONV_RESIDUAL) || hn_attr_int(w->node, "residual_first") != is_first)
        return;
    LINE(w, "other = %s (residual)", to_first(w));
    STEP(w, "Add (%s, other)");
}

void hn_write_conv(hn_function_writer *w)
{
    static const char *const inputs[HK_CONV_INPUTS] = {HK_CONV_INPUT_NAMES};
    hn_begin_function(w, inputs, "y");
    make_filters(w);
    w->last = "x";
    if (!hn_attr_int(w->node, "channels_first")) {
        LINE(w, "picture = %s (x)", to_first(w));
        w->last = "picture";
    }
    if (hn_has_input(w, HK_CONV_GATE)) {
        LINE(w, "shares = %s (gate)", to_first(w));
        STEP(w, "Mul (%s, shares)");
    }
    if (hn_attr_int(w->node, "squeeze"))
        STEP(w, "GlobalAveragePool (%s)");
    LINE(w, "sums = Conv <%s> (%s, filters%s)", window_of(w), w->last,
         hn_has_input(w, HK_CONV_BIAS) ? ", bias" : "");
    w->last = "sums";
    add_residual(w, true);
    hn_write_activation(w);
    if (hn_has_input(w, HK_CONV_RESULT_SCALE)) {
        hn_write_integers(w, "pixel_axes", hn_rank(w->node->outputs[0]) == 4 ? "1, 2" : "1");
        LINE(w, "factors = Unsqueeze (result_scale, pixel_axes)\n"
                "terms = Unsqueeze (result_shift, pixel_axes)");
        STEP(w, "Mul (%s, factors)");
        STEP(w, "Add (%s, terms)");
    }
    add_residual(w, false);
    end_with_channels_last(w);
}

void hn_write_pool(hn_function_writer *w)
{
    const char *kind = hn_streq(hn_attr_string(w->node, "mode"), "max") ? "Max" : "Average";
    hn_begin_function(w, (const char *const[]){"x"}, "y");
    LINE(w, "picture = %s (x)", to_first(w));
    if (hn_attr_find(w->node, "kernel_shape"))
        LINE(w, "pooled = %sPool <%s> (picture)", kind, window_of(w));
    else
        LINE(w, "pooled = Global%sPool (picture)", kind);
    w->last = "pooled";
    end_with_channels_last(w);
}
