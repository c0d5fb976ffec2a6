#include "quant/kernels/writer.h"

#include "base/number.h"

void hn_write_number(hn_function_writer *w, const char *name, double value)
{
    LINE(w, "%s = Constant <value = float {%s}> ()", name, hn_show_real(w->text.arena, value));
}

void hn_write_integers(hn_function_writer *w, const char *name, const char *list)
{
    LINE(w, "%s = Constant <value_ints: ints = [%s]> ()", name, list);
}

void hn_begin_function(hn_function_writer *w, const char *const *inputs, const char *outputs)
{
    for (int i = 0; i < w->node->attr_count; i++)
        hn_text_printf(&w->text, "%s%s", i ? ", " : "<", w->node->attrs[i].name);
    for (int i = 0; i < w->node->input_count; i++)
        hn_text_printf(&w->text, "%s%s", i ? ", " : "> (", inputs[i]);
    LINE(w, ") => (%s) {", outputs);
    hn_write_integers(w, "axis1", "1");
    hn_write_integers(w, "axis2", "2");
}

#define HARD_SIGMOID "HardSigmoid <alpha: float = @alpha, beta: float = @beta> (%s)"

/* x times a share that depends on x. */
static void write_self_gate(hn_function_writer *w, const char *activation)
{
    const char *x = w->last;
    if (hn_streq(activation, "hard_swish")) {
        LINE(w, "share = " HARD_SIGMOID, x);
    } else if (hn_streq(activation, "swish")) {
        LINE(w, "alpha = Constant <value_float: float = @alpha> ()");
        STEP(w, "Mul (%s, alpha)");
        LINE(w, "share = Sigmoid (%s)", w->last);
    } else {
        hn_write_number(w, "one", 1);
        hn_write_number(w, "half", 0.5);
        if (hn_streq(activation, "gelu")) {
            hn_write_number(w, "root", 1.4142135623730951);
            STEP(w, "Div (%s, root)");
            STEP(w, "Erf (%s)");
        } else {
            hn_write_number(w, "linear", 0.7978845608028654);
            hn_write_number(w, "cubic", 0.7978845608028654 * 0.044715);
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

void hn_write_activation(hn_function_writer *w)
{
    const char *activation = hn_attr_string(w->node, "activation");
    if (hn_streq(activation, "relu")) {
        STEP(w, "Relu (%s)");
    } else if (hn_streq(activation, "sigmoid")) {
        STEP(w, "Sigmoid (%s)");
    } else if (hn_streq(activation, "hard_sigmoid")) {
        STEP(w, HARD_SIGMOID);
    } else if (hn_streq(activation, "leaky_relu")) {
        STEP(w, "LeakyRelu <alpha: float = @alpha> (%s)");
    } else if (hn_streq(activation, "clip")) {
        LINE(w, "low = Constant <value_float: float = @alpha> ()\n"
                "high = Constant <value_float: float = @beta> ()");
        STEP(w, "Clip (%s, low, high)");
    } else if (*activation) {
        write_self_gate(w, activation);
    }
}

const char *hn_function_text(hn_arena *arena, const hn_node *node)
{
    hn_function_writer w = {node, .text = {.arena = arena}};
    if (hn_is_linear(node))
        hn_write_linear(&w);
    else if (hn_is_conv_kernel(node))
        hn_write_conv(&w);
    else if (hn_is_kernel(node, HK_POOL))
        hn_write_pool(&w);
    else
        hn_write_attention(&w);
    LINE(&w, "}");
    return hn_text_string(&w.text);
}
