/* What each kernel computes, in standard operators. A runtime without the library inlines these,
 * and folds all that depends only on weights and attributes. */
#include "base/number.h"
#include "quant/kernels/steps.h"

/* A body under way. Most of its steps change one value, whose name `last` holds. */
typedef struct writer {
    const hn_node *node;
    hn_text text;
    const char *last;
    int steps;
} writer;

#define LINE(w, ...) (hn_text_printf(&(w)->text, __VA_ARGS__), hn_text_printf(&(w)->text, "\n"))

/* `format` has one %s, for the last value. */
#define STEP(w, format)                                                 \
    do {                                                                \
        const char *before = (w)->last;                                 \
        (w)->last = hn_format((w)->text.arena, "step%d", ++(w)->steps); \
        LINE(w, "%s = " format, (w)->last, before);                     \
    } while (0)

static void number(writer *w, const char *name, double value)
{
    LINE(w, "%s = Constant <value = float {%s}> ()", name, hn_show_real(w->text.arena, value));
}

static void integers(writer *w, const char *name, const char *list)
{
    LINE(w, "%s = Constant <value_ints: ints = [%s]> ()", name, list);
}

static bool has_input(const writer *w, int index)
{
    return hn_input(w->node, index) != NULL;
}

static void begin(writer *w, const char *const *inputs, const char *outputs)
{
    for (int i = 0; i < w->node->attr_count; i++)
        hn_text_printf(&w->text, "%s%s", i ? ", " : "<", w->node->attrs[i].name);
    for (int i = 0; i < w->node->input_count; i++)
        hn_text_printf(&w->text, "%s%s", i ? ", " : "> (", inputs[i]);
    LINE(w, ") => (%s) {", outputs);
    integers(w, "axis1", "1");
    integers(w, "axis2", "2");
}

/* Linear and BlockLinear, which work on a matrix of tokens */

static void normalize(writer *w)
{
    if (hn_streq(hn_attr_string(w->node, "norm"), "layer")) {
        if (has_input(w, HK_NORM_SHIFT))
            STEP(w, "LayerNormalization <epsilon: float = @epsilon> (%s, norm_scale, norm_shift)");
        else
            STEP(w, "LayerNormalization <epsilon: float = @epsilon> (%s, norm_scale)");
        return;
    }
    LINE(w, "epsilon = Constant <value_float: float = @epsilon> ()");
    LINE(w, "squares = Mul (%s, %s)", w->last, w->last);
    LINE(w, "mean = ReduceMean (squares, axis1)\n"
            "raised = Add (mean, epsilon)\n"
            "size = Sqrt (raised)");
    STEP(w, "Div (%s, size)");
    STEP(w, "Mul (%s, norm_scale)");
}

/* Makes `groups`, of [tokens, count, size], with zeros after the last input. */
static void split_into_groups(writer *w, int64_t size)
{
    const char *size_text = hn_format(w->text.arena, "%d", (int)size), *whole = w->last;
    integers(w, "size_of_group", size_text);
    integers(w, "same", "0");
    LINE(w, "inputs = Constant <value_int: int = @input_width> ()");
    bool pads = hn_attr_int(w->node, "input_width") % size != 0;
    if (pads) {
        LINE(w, "negated = Neg (inputs)\n"
                "missing = Mod (negated, size_of_group)\n"
                "pads = Concat <axis = 0> (same, same, same, missing)\n"
                "depth = Add (inputs, missing)");
        LINE(w, "padded = Pad (%s, pads)", whole);
    }
    LINE(w, "count = Div (%s, size_of_group)", pads ? "depth" : "inputs");
    LINE(w, "grouping = Concat <axis = 0> (same, count, size_of_group)");
    LINE(w, "groups = Reshape (%s, grouping)", pads ? "padded" : whole);
    number(w, "least_step", HK_LEAST_STEP);
}

static void multiply_bytes(writer *w)
{
    split_into_groups(w, hn_attr_int(w->node, "run"));
    number(w, "top_code", UINT8_MAX);
    number(w, "token_norm", HK_TOKEN_NORM);
    number(w, "unit", 1);
    LINE(w, "highest = ReduceMax (%s, axis1)\nlowest = ReduceMin (%s, axis1)", w->last, w->last);
    LINE(w, "zero_point = Constant <value_int: int = @zero_point> ()\n"
            "zero_code = Cast <to = 2> (zero_point)\n"
            "zero = Cast <to = 1> (zero_point)\n"
            "above = Sub (top_code, zero)\n"
            "below = Neg (zero)\n"
            "run_squares = ReduceSumSquare <keepdims = 0> (groups, axis2)\n"
            "run_square = ReduceMax (run_squares, axis1)\n"
            "run_norm = Sqrt (run_square)\n"
            "for_highest = Div (highest, above)\n"
            "for_lowest = Div (lowest, below)\n"
            "for_runs = Div (run_norm, token_norm)\n"
            "token_step = Max (for_highest, for_lowest, for_runs, least_step)\n"
            "columns = Transpose (codes)\n"
            /* Optional, but some settings of ONNX Runtime 1.24 compute wrongly without it. */
            "no_offset = Constant <value = int8 {0}> ()");
    STEP(w, "Div (%s, token_step)");
    STEP(w, "QuantizeLinear (%s, unit, zero_code)");
    STEP(w, "MatMulInteger (%s, columns, zero_code, no_offset)");
    STEP(w, "Cast <to = 1> (%s)");
    STEP(w, "Mul (%s, token_step)");
    STEP(w, "Mul (%s, scales)");
}

/* From bytes of [filters, ...] to their nibbles as floats, in one row for each filter. */
static void unpack(writer *w, const char *bytes)
{
    w->last = bytes;
    STEP(w, "Flatten (%s)");
    STEP(w, "Unsqueeze (%s, axis2)");
    STEP(w, "BitShift <direction = \"RIGHT\"> (%s, shifts)");
    STEP(w, "BitwiseAnd (%s, nibble)");
    STEP(w, "Cast <to = 1> (%s)");
    STEP(w, "Flatten (%s)");
}

static void multiply_nibbles(writer *w)
{
    split_into_groups(w, HK_BLOCK);
    number(w, "top_code", INT8_MAX);
    LINE(w, "shifts = Constant <value = uint8[2] {0, 4}> ()\n"
            "nibble = Constant <value = uint8 {15}> ()");
    unpack(w, "zero_points");
    STEP(w, "Slice (%s, same, count, axis1)");
    LINE(w, "block_zeros = Unsqueeze (%s, axis2)\nblock_scales = Unsqueeze (scales, axis2)",
         w->last);
    unpack(w, "codes");
    STEP(w, "Reshape (%s, grouping)");
    STEP(w, "Sub (%s, block_zeros)");
    STEP(w, "Mul (%s, block_scales)");
    STEP(w, "Flatten (%s)");
    LINE(w, "columns = Transpose (%s)", w->last);
    LINE(w, "sizes = Abs (groups)\n"
            "peaks = ReduceMax (sizes, axis2)\n"
            "for_peaks = Div (peaks, top_code)\n"
            "block_steps = Max (for_peaks, least_step)");
    w->last = "groups";
    STEP(w, "Div (%s, block_steps)");
    STEP(w, "Round (%s)");
    STEP(w, "Mul (%s, block_steps)");
    STEP(w, "Flatten (%s)");
    STEP(w, "MatMul (%s, columns)");
}

static void activate(writer *w, const char *activation)
{
    const char *x = w->last;
    if (hn_streq(activation, "relu")) {
        STEP(w, "Relu (%s)");
        return;
    }
    if (hn_streq(activation, "swish")) {
        LINE(w, "alpha = Constant <value_float: float = @alpha> ()");
        STEP(w, "Mul (%s, alpha)");
        LINE(w, "share = Sigmoid (%s)", w->last);
    } else {
        number(w, "one", 1);
        number(w, "half", 0.5);
        if (hn_streq(activation, "gelu")) {
            number(w, "root", 1.4142135623730951);
            STEP(w, "Div (%s, root)");
            STEP(w, "Erf (%s)");
        } else {
            number(w, "linear", 0.7978845608028654);
            number(w, "cubic", 0.7978845608028654 * 0.044715);
            LINE(w, "square = Mul (%s, %s)\nbend = Mul (square, cubic)\nslope = Add (bend, linear)",
                 x, x);
            STEP(w, "Mul (%s, slope)");
            STEP(w, "Tanh (%s)");
        }
        STEP(w, "Add (%s, one)");
        LINE(w, "share = Mul (%s, half)", w->last);
    }
    w->last = x;
    STEP(w, "Mul (%s, share)");
}

/* A matrix of tokens gets back the first axes of x. */
static void restore_axes(writer *w, const char *matrix, const char *name)
{
    LINE(w, "%s_width = Shape <start = 1> (%s)", name, matrix);
    LINE(w, "%s_shape = Concat <axis = 0> (lead, %s_width)", name, name);
    LINE(w, "%s = Reshape <allowzero = 1> (%s, %s_shape)", name, matrix, name);
}

static void finish_results(writer *w, int parts, bool gated)
{
    const char *activation = hn_attr_string(w->node, "activation");
    if (parts > 1) {
        LINE(w, "widths = Constant <value_ints: ints = @widths> ()");
        LINE(w, "part1, part2%s = Split <axis = 1> (%s, widths)", parts > 2 ? ", part3" : "",
             w->last);
        w->last = "part1";
    }
    if (*activation) /* which only a gated layer has among those of several parts */
        activate(w, activation);
    if (gated)
        STEP(w, "Mul (%s, part2)");
    restore_axes(w, w->last, has_input(w, HK_RESIDUAL) ? "change" : "y1");
    if (has_input(w, HK_RESIDUAL))
        LINE(w, "y1 = Add (change, residual)");
    for (int i = 2; !gated && i <= parts; i++)
        restore_axes(w, hn_format(w->text.arena, "part%d", i), hn_format(w->text.arena, "y%d", i));
}

static void write_linear(writer *w)
{
    static const char *const inputs[HK_LINEAR_INPUTS] = {HK_LINEAR_INPUT_NAMES};
    static const char *const results[] = {"y1", "y1, y2", "y1, y2, y3"};
    bool gated = hn_attr_int(w->node, "gated");
    int parts = hn_attr_ints(w->node, "widths").count, count = gated ? 1 : parts;
    bool keeps_norm = w->node->output_count > count;
    begin(w, inputs,
          hn_format(w->text.arena, "%s%s", results[count - 1], keeps_norm ? ", normalized" : ""));
    LINE(w, "lead = Shape <end = -1> (x)");
    w->last = "x";
    STEP(w, "Flatten <axis = -1> (%s)");
    if (has_input(w, HK_NORM_SCALE))
        normalize(w);
    if (keeps_norm)
        restore_axes(w, w->last, "normalized");
    if (has_input(w, HK_GAINS))
        STEP(w, "Mul (%s, gains)");
    if (has_input(w, HK_OFFSETS))
        STEP(w, "Add (%s, offsets)");
    if (has_input(w, HK_FLOAT_INPUTS))
        LINE(w,
             "outliers = Gather <axis = 1> (%s, float_inputs)\n"
             "exact = MatMul (outliers, float_weights)",
             w->last);
    (hn_is_kernel(w->node, HK_LINEAR) ? multiply_bytes : multiply_nibbles)(w);
    if (has_input(w, HK_BIAS))
        STEP(w, "Add (%s, bias)");
    if (has_input(w, HK_FLOAT_INPUTS))
        STEP(w, "Add (%s, exact)");
    finish_results(w, parts, gated);
}

/* Attention */

/* To [batch, heads, rows, size]. A size of -1 would be open where there are no rows. */
static void split_heads(writer *w, const char *name, const char *heads)
{
    LINE(w, "%s_width = Shape <start = 2> (%s)", name, name);
    LINE(w, "%s_size = Div (%s_width, %s)", name, name, heads);
    LINE(w, "%s_shape = Concat <axis = 0> (same, %s, %s_size)", name, heads, name);
    LINE(w, "%s_heads = Reshape (%s, %s_shape)", name, name, name);
    w->last = hn_format(w->text.arena, "%s_heads", name);
    STEP(w, "Transpose <perm = [0, 2, 1, 3]> (%s)");
}

static const char *all_heads_of(writer *w, int index, const char *name, bool is_grouped)
{
    w->last = name;
    if (hn_input(w->node, index)->type->shape.rank == 3)
        split_heads(w, name, is_grouped ? "shared_heads" : "heads");
    if (has_input(w, HK_PAST_KEY)) {
        LINE(w, "present_%s = Concat <axis = 2> (past_%s, %s)", name, name, w->last);
        w->last = hn_format(w->text.arena, "present_%s", name);
    }
    if (is_grouped)
        STEP(w, "Gather <axis = 1> (%s, sources)");
    return w->last;
}

static void write_attention(writer *w)
{
    static const char *const inputs[] = {"query", "key", "value", "mask", "past_key", "past_value"};
    bool is_grouped = hn_attr_find(w->node, "shared_heads") != NULL;
    begin(w, inputs, has_input(w, HK_PAST_KEY) ? "y, present_key, present_value" : "y");
    integers(w, "same", "0, 0");
    LINE(w, "head_count = Constant <value_int: int = @heads> ()\n"
            "heads = Mul (head_count, axis1)\n"
            "scale = Constant <value_float: float = @scale> ()");
    if (is_grouped)
        LINE(w, "shared_count = Constant <value_int: int = @shared_heads> ()\n"
                "shared_heads = Mul (shared_count, axis1)\n"
                "first = Constant <value_int = 0> ()\n"
                "next = Constant <value_int = 1> ()\n"
                "each = Range (first, head_count, next)\n"
                "repeats = Div (head_count, shared_count)\n"
                "sources = Div (each, repeats)");
    const char *values = all_heads_of(w, HK_VALUE, "value", is_grouped);
    LINE(w, "keys = Transpose <perm = [0, 1, 3, 2]> (%s)",
         all_heads_of(w, HK_KEY, "key", is_grouped));
    split_heads(w, "query", "heads");
    STEP(w, "MatMul (%s, keys)");
    STEP(w, "Mul (%s, scale)");
    if (has_input(w, HK_MASK))
        STEP(w, "Add (%s, mask)");
    STEP(w, "Softmax (%s)");
    LINE(w, "mixed = MatMul (%s, %s)", w->last, values);
    LINE(w, "by_rows = Transpose <perm = [0, 2, 1, 3]> (mixed)\n"
            "size = Shape <start = 3> (mixed)\n"
            "width = Mul (size, heads)\n"
            "shape = Concat <axis = 0> (same, width)\n"
            "y = Reshape (by_rows, shape)");
}

const char *hn_function_text(hn_arena *arena, const hn_node *node)
{
    writer w = {node, .text = {.arena = arena}};
    (hn_is_linear(node) ? write_linear : write_attention)(&w);
    LINE(&w, "}");
    return hn_text_string(&w.text);
}
