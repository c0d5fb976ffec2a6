/* Activations that exporters spell out. */
#include "passes/rules.h"

/* The standard operator where the opset has it, else the runtime's. */
static hn_value *make_gelu(hn_patch *p, bool tanh_form)
{
    if (!hn_is_fusible_float(p->result))
        return hn_refuse(p, "runtimes fuse only float and float16");
    if (hn_can_make(p, HN_OP_Gelu) ||
        !hn_can_make(p, tanh_form ? HN_OP_MS_FastGelu : HN_OP_MS_Gelu))
        return hn_emit(p, tanh_form ? "Gelu<approximate = 'tanh'>(x)" : "Gelu(x)");
    if (tanh_form && hn_rank(p->result) == 0)
        return hn_refuse(p, "FastGelu takes no scalar");
    return hn_emit(p, tanh_form ? "ms.FastGelu(x)" : "ms.Gelu(x)");
}

static hn_value *make_exact_gelu(hn_patch *p)
{
    return make_gelu(p, false);
}

static hn_value *make_tanh_gelu(hn_patch *p)
{
    return make_gelu(p, true);
}

/* Where no GELU operator exists the approximation is spelled out, as Tanh is cheaper than Erf. */
static hn_value *approximate_gelu(hn_patch *p)
{
    if (hn_can_make(p, HN_OP_Gelu) || hn_can_make(p, HN_OP_MS_FastGelu))
        return make_tanh_gelu(p);
    return hn_emit(p, "0.5 * x * (1 + Tanh(0.7978845608 * (x + 0.044715 * x * x * x)))");
}

static hn_value *approximate_gelu_coarsely(hn_patch *p)
{
    if (!hn_is_fusible_float(p->result))
        return hn_refuse(p, "runtimes fuse only float and float16");
    return hn_emit(p, hn_can_make(p, HN_OP_MS_QuickGelu) ? "ms.QuickGelu<alpha = 1.702>(x)"
                                                         : "x * Sigmoid(1.702 * x)");
}

static hn_value *make_swish(hn_patch *p)
{
    double alpha = 1;
    const hn_value *gain = hn_bound(p, "alpha");
    if (gain && (!hn_uniform_number(gain, &alpha) || hn_rank(gain) > hn_rank(hn_bound(p, "x"))))
        return NULL;
    if (!hn_is_fusible_float(p->result))
        return hn_refuse(p, "runtimes fuse only float and float16");
    hn_let_number(p, "alpha", alpha);
    return hn_emit(p, hn_can_make(p, HN_OP_MS_QuickGelu) ? "ms.QuickGelu<alpha = alpha>(x)"
                                                         : "Swish<alpha = alpha>(x)");
}

static hn_value *make_hard_sigmoid(hn_patch *p)
{
    if (!hn_is_fusible_float(p->result))
        return hn_refuse(p, "runtimes fuse only float and float16");
    return hn_emit(p, "HardSigmoid<alpha = 0.16666667, beta = 0.5>(x)");
}

static hn_value *make_gated_hard_sigmoid(hn_patch *p)
{
    hn_let(p, "gate", make_hard_sigmoid(p));
    return hn_emit(p, "x * gate");
}

static hn_value *make_sloped_hard_sigmoid(hn_patch *p)
{
    if (!hn_is_fusible_float(p->result))
        return hn_refuse(p, "runtimes fuse only float and float16");
    return hn_emit(p, "HardSigmoid<alpha = slope, beta = 0.5>(x)");
}

#define ERF "Erf(x * 0.70710678)"
#define EXACT_GELU "0.5 * x * (1 + " ERF ") | x * (0.5 + 0.5 * " ERF ") | 0.5 * (x + x * " ERF ")"

#define CUBIC                                                                               \
    "(0.79788456 * (x + 0.044715 * x * x * x) | 0.79788456 * x * (1 + 0.044715 * x * x) | " \
    "x * (0.79788456 + 0.035677408 * x * x) | 0.79788456 * x + 0.035677408 * x * x * x)"

#define TANH_GELU "0.5 * x * (1 + Tanh(" CUBIC ")) | x * (0.5 + 0.5 * Tanh(" CUBIC "))"

#define RELU6_OF_SHIFTED "(Clip(x + 3, 0, 6) | Clip<min = 0, max = 6>(x + 3))"

const hn_rule hn_activation_rules[] = {
    {.name = "gelu-as-sigmoid",
     .capability = HN_CAP_GELU_SIGMOID_APPROXIMATION,
     .phase = HN_PHASE_FUSE,
     .flags = HN_KEEPS_SHAPE,
     .from = "Gelu|ms.Gelu|ms.FastGelu(x) | " EXACT_GELU " | " TANH_GELU,
     .build = approximate_gelu_coarsely},
    {.name = "gelu-approximation",
     .capability = HN_CAP_GELU_APPROXIMATION,
     .phase = HN_PHASE_FUSE,
     .flags = HN_KEEPS_SHAPE,
     .from = "Gelu<approximate = 'none'>(x) | ms.Gelu(x) | " EXACT_GELU,
     .build = approximate_gelu},
    {.name = "gelu-erf",
     .capability = HN_CAP_GELU_FUSION,
     .phase = HN_PHASE_FUSE,
     .flags = HN_KEEPS_SHAPE,
     .from = EXACT_GELU,
     .build = make_exact_gelu},
    {.name = "gelu-tanh",
     .capability = HN_CAP_FAST_GELU_FUSION,
     .phase = HN_PHASE_FUSE,
     .flags = HN_KEEPS_SHAPE,
     .from = TANH_GELU,
     .build = make_tanh_gelu},
    {.name = "swish",
     .capability = HN_CAP_QUICK_GELU_FUSION,
     .phase = HN_PHASE_FUSE,
     .from = "x * Sigmoid(x) | x * Sigmoid(x * #alpha) | x / (1 + Exp(-x))",
     .build = make_swish},
    {.name = "hard-sigmoid",
     .capability = HN_CAP_HARDSWISH_FUSION,
     .phase = HN_PHASE_FUSE,
     .flags = HN_KEEPS_SHAPE,
     .from = RELU6_OF_SHIFTED " / 6",
     .build = make_hard_sigmoid},
    {.name = "sloped-hard-sigmoid",
     .capability = HN_CAP_HARDSWISH_FUSION,
     .phase = HN_PHASE_FUSE,
     .from = "Clip(x * #slope + 0.5, 0, 1) | Clip<min = 0, max = 1>(x * #slope + 0.5)",
     .build = make_sloped_hard_sigmoid},
    {.name = "gated-hard-sigmoid",
     .capability = HN_CAP_HARDSWISH_FUSION,
     .phase = HN_PHASE_FUSE,
     .flags = HN_KEEPS_SHAPE,
     .from = "x * " RELU6_OF_SHIFTED " / 6",
     .build = make_gated_hard_sigmoid},
    {.name = "hard-swish",
     .capability = HN_CAP_HARDSWISH_FUSION,
     .phase = HN_PHASE_FUSE,
     .flags = HN_KEEPS_SHAPE,
     .from = "x * HardSigmoid<alpha = 0.16666667, beta = 0.5>(x)",
     .to = "HardSwish(x)"},
    {0},
};
