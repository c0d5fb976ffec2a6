/* Activations that exporters spell out. */
#include "passes/rules.h"

#define ERF "Erf(x * 0.70710678)"
#define EXACT_GELU "0.5 * x * (1 + " ERF ") | x * (0.5 + 0.5 * " ERF ") | 0.5 * (x + x * " ERF ")"

#define CUBIC                                                                               \
    "(0.79788456 * (x + 0.044715 * x * x * x) | 0.79788456 * x * (1 + 0.044715 * x * x) | " \
    "x * (0.79788456 + 0.035677408 * x * x) | 0.79788456 * x + 0.035677408 * x * x * x)"

#define TANH_GELU "0.5 * x * (1 + Tanh(" CUBIC ")) | x * (0.5 + 0.5 * Tanh(" CUBIC "))"

#define RELU6_OF_SHIFTED "(Clip(x + 3, 0, 6) | Clip<min = 0, max = 6>(x + 3))"

#define FUSIBLE HN_FUSIBLE("root")
#define HARD_SIGMOID "HardSigmoid<alpha = 0.16666667, beta = 0.5>(x)"

/* The standard operator where the opset has it, else the runtime's. */
#define USES_FAST_GELU "(!can_make(Gelu) && can_make(ms.FastGelu))"
#define CAN_FUSE_TANH_GELU \
    FUSIBLE " && (!" USES_FAST_GELU " || rank(root) != 0 || refuse('FastGelu takes no scalar'))"
#define FUSED_TANH_GELU \
    "if " USES_FAST_GELU " then ms.FastGelu(x) else Gelu<approximate = 'tanh'>(x)"

#define FUSION .phase = HN_PHASE_FUSE, .flags = HN_KEEPS_SHAPE

const hn_rule hn_activation_rules[] = {
    {.name = "gelu-as-sigmoid",
     .capability = HN_CAP_GELU_SIGMOID_APPROXIMATION,
     FUSION,
     .from = "Gelu|ms.Gelu|ms.FastGelu(x) | " EXACT_GELU " | " TANH_GELU,
     .when = FUSIBLE,
     .to = "if can_make(ms.QuickGelu) then ms.QuickGelu<alpha = 1.702>(x) "
           "else x * Sigmoid(1.702 * x)"},
    /* Without a GELU operator it is spelled out, as Tanh is cheaper than Erf. */
    {.name = "gelu-approximation",
     .capability = HN_CAP_GELU_APPROXIMATION,
     FUSION,
     .from = "Gelu<approximate = 'none'>(x) | ms.Gelu(x) | " EXACT_GELU,
     .when = "!can_make(Gelu|ms.FastGelu) || " CAN_FUSE_TANH_GELU,
     .to = "if can_make(Gelu|ms.FastGelu) then " FUSED_TANH_GELU " "
           "else 0.5 * x * (1 + Tanh(0.7978845608 * (x + 0.044715 * x * x * x)))"},
    {.name = "gelu-erf",
     .capability = HN_CAP_GELU_FUSION,
     FUSION,
     .from = EXACT_GELU,
     .when = FUSIBLE,
     .to = "if !can_make(Gelu) && can_make(ms.Gelu) then ms.Gelu(x) else Gelu(x)"},
    {.name = "gelu-tanh",
     .capability = HN_CAP_FAST_GELU_FUSION,
     FUSION,
     .from = TANH_GELU,
     .when = CAN_FUSE_TANH_GELU,
     .to = FUSED_TANH_GELU},
    {.name = "swish",
     .capability = HN_CAP_QUICK_GELU_FUSION,
     .phase = HN_PHASE_FUSE,
     .from = "x * Sigmoid(x) | x * Sigmoid(x * #alpha) | x / (1 + Exp(-x))",
     .when = "(!given(alpha) || known(number(alpha)) && rank(alpha) <= rank(x)) && " FUSIBLE,
     .to = "alpha = if given(alpha) then alpha else 1; "
           "if can_make(ms.QuickGelu) then ms.QuickGelu<alpha = alpha>(x) "
           "else Swish<alpha = alpha>(x)"},
    {.name = "hard-sigmoid",
     .capability = HN_CAP_HARDSWISH_FUSION,
     FUSION,
     .from = RELU6_OF_SHIFTED " / 6",
     .when = FUSIBLE,
     .to = HARD_SIGMOID},
    {.name = "sloped-hard-sigmoid",
     .capability = HN_CAP_HARDSWISH_FUSION,
     .phase = HN_PHASE_FUSE,
     .from = "Clip(x * #slope + 0.5, 0, 1) | Clip<min = 0, max = 1>(x * #slope + 0.5)",
     .when = FUSIBLE,
     .to = "HardSigmoid<alpha = slope, beta = 0.5>(x)"},
    {.name = "gated-hard-sigmoid",
     .capability = HN_CAP_HARDSWISH_FUSION,
     FUSION,
     .from = "x * " RELU6_OF_SHIFTED " / 6",
     .when = FUSIBLE,
     .to = "x * " HARD_SIGMOID},
    {.name = "hard-swish",
     .capability = HN_CAP_HARDSWISH_FUSION,
     FUSION,
     .from = "x * " HARD_SIGMOID,
     .to = "HardSwish(x)"},
    {0},
};
