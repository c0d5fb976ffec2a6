/* The linear layers and Attention in standard operators. */
#include "quant/kernels/writer.h"

/* Linear and BlockLinear, which work on a matrix of tokens */

static void normalize(hn_function_writer *w)
{
    if (hn_streq(hn_attr_string(w->node, "norm"), "layer")) {
        if (hn_has_input(w, HK_NORM_SHIFT))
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
static void split_into_groups(hn_function_writer *w, int64_t size)
{
    const char *size_text = hn_format(w->text.arena, "%d", (int)size), *whole = w->last;
    hn_write_integers(w, "size_of_group", size_text);
    hn_write_integers(w, "same", "0");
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
    hn_write_number(w, "least_step", HK_LEAST_STEP);
}

static void multiply_bytes(hn_function_writer *w)
{
    split_into_groups(w, hn_attr_int(w->node, "run"));
    hn_write_number(w, "top_code", UINT8_MAX);
    hn_write_number(w, "token_norm", HK_TOKEN_NORM);
    hn_write_number(w, "unit", 1);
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
static void unpack(hn_function_writer *w, const char *bytes)
{
    w->last = bytes;
    STEP(w, "Flatten (%s)");
    STEP(w, "Unsqueeze (%s, axis2)");
    STEP(w, "BitShift <direction = \"RIGHT\"> (%s, shifts)");
    STEP(w, "BitwiseAnd (%s, nibble)");
    STEP(w, "Cast <to = 1> (%s)");
    STEP(w, "Flatten (%s)");
}

static void multiply_nibbles(hn_function_writer *w)
{
    split_into_groups(w, HK_BLOCK);
    hn_write_number(w, "top_code", INT8_MAX);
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

/* A matrix of tokens gets back the first axes of x. */
static void restore_axes(hn_function_writer *w, const char *matrix, const char *name)
{
    LINE(w, "%s_width = Shape <start = 1> (%s)", name, matrix);
    LINE(w, "%s_shape = Concat <axis = 0> (lead, %s_width)", name, name);
    LINE(w, "%s = Reshape <allowzero = 1> (%s, %s_shape)", name, matrix, name);
}

static void finish_results(hn_function_writer *w, int parts, bool gated)
{
    if (parts > 1) {
        LINE(w, "widths = Constant <value_ints: ints = @widths> ()");
        LINE(w, "part1, part2%s = Split <axis = 1> (%s, widths)", parts > 2 ? ", part3" : "",
             w->last);
        w->last = "part1";
    }
    hn_write_activation(w); /* which only a gated layer has among those of several parts */
    if (gated)
        STEP(w, "Mul (%s, part2)");
    restore_axes(w, w->last, hn_has_input(w, HK_RESIDUAL) ? "change" : "y1");
    if (hn_has_input(w, HK_RESIDUAL))
        LINE(w, "y1 = Add (change, residual)");
    for (int i = 2; !gated && i <= parts; i++)
        restore_axes(w, hn_format(w->text.arena, "part%d", i), hn_format(w->text.arena, "y%d", i));
}

void hn_write_linear(hn_function_writer *w)
{
    static const char *const inputs[HK_LINEAR_INPUTS] = {HK_LINEAR_INPUT_NAMES};
    static const char *const results[] = {"y1", "y1, y2", "y1, y2, y3"};
    bool gated = hn_attr_int(w->node, "gated");
    int parts = hn_attr_ints(w->node, "widths").count, count = gated ? 1 : parts;
    bool keeps_norm = w->node->output_count > count;
    hn_begin_function(
        w, inputs,
        hn_format(w->text.arena, "%s%s", results[count - 1], keeps_norm ? ", normalized" : ""));
    LINE(w, "lead = Shape <end = -1> (x)");
    w->last = "x";
    STEP(w, "Flatten <axis = -1> (%s)");
    if (hn_has_input(w, HK_NORM_SCALE))
        normalize(w);
    if (keeps_norm)
        restore_axes(w, w->last, "normalized");
    if (hn_has_input(w, HK_GAINS))
        STEP(w, "Mul (%s, gains)");
    if (hn_has_input(w, HK_OFFSETS))
        STEP(w, "Add (%s, offsets)");
    if (hn_has_input(w, HK_FLOAT_INPUTS))
        LINE(w,
             "outliers = Gather <axis = 1> (%s, float_inputs)\n"
             "exact = MatMul (outliers, float_weights)",
             w->last);
    (hn_is_kernel(w->node, HK_LINEAR) ? multiply_bytes : multiply_nibbles)(w);
    if (hn_has_input(w, HK_BIAS))
        STEP(w, "Add (%s, bias)");
    if (hn_has_input(w, HK_FLOAT_INPUTS))
        STEP(w, "Add (%s, exact)");
    finish_results(w, parts, gated);
}

/* Attention */

/* To [batch, heads, rows, size]. A size of -1 would be open where there are no rows. */
static void split_heads(hn_function_writer *w, const char *name, const char *heads)
{
    LINE(w, "%s_width = Shape <start = 2> (%s)", name, name);
    LINE(w, "%s_size = Div (%s_width, %s)", name, name, heads);
    LINE(w, "%s_shape = Concat <axis = 0> (same, %s, %s_size)", name, heads, name);
    LINE(w, "%s_heads = Reshape (%s, %s_shape)", name, name, name);
    w->last = hn_format(w->text.arena, "%s_heads", name);
    STEP(w, "Transpose <perm = [0, 2, 1, 3]> (%s)");
}

static const char *all_heads_of(hn_function_writer *w, int index, const char *name, bool is_grouped)
{
    w->last = name;
    if (hn_input(w->node, index)->type->shape.rank == 3)
        split_heads(w, name, is_grouped ? "shared_heads" : "heads");
    if (hn_has_input(w, HK_PAST_KEY)) {
        LINE(w, "present_%s = Concat <axis = 2> (past_%s, %s)", name, name, w->last);
        w->last = hn_format(w->text.arena, "present_%s", name);
    }
    if (is_grouped)
        STEP(w, "Gather <axis = 1> (%s, sources)");
    return w->last;
}

void hn_write_attention(hn_function_writer *w)
{
    static const char *const inputs[] = {"query", "key", "value", "mask", "past_key", "past_value"};
    bool is_grouped = hn_attr_find(w->node, "shared_heads") != NULL;
    hn_begin_function(w, inputs,
                      hn_has_input(w, HK_PAST_KEY) ? "y, present_key, present_value" : "y");
    hn_write_integers(w, "same", "0, 0");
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
    if (hn_has_input(w, HK_MASK))
        STEP(w, "Add (%s, mask)");
    STEP(w, "Softmax (%s)");
    LINE(w, "mixed = MatMul (%s, %s)", w->last, values);
    LINE(w, "by_rows = Transpose <perm = [0, 2, 1, 3]> (mixed)\n"
            "size = Shape <start = 3> (mixed)\n"
            "width = Mul (size, heads)\n"
            "shape = Concat <axis = 0> (same, width)\n"
            "y = Reshape (by_rows, shape)");
}
