#include "quant/algorithms/conv_forms.h"

#include <math.h>

#include "kernels/operators.h"
#include "rewrite/facts.h"

/* As measured with AVX2, in cycles. A token's cost is that of rounding it. */
static const struct {
    double product, weight_bytes, token, token_element;
} costs[] = {[HN_IN_FLOATS] = {1.0 / 14, 4, 0, 0},
             [HN_IN_WORDS] = {1.0 / 23, 2, 25, 0.3},
             [HN_IN_BYTES] = {1.0 / 40, 1, 30, 0.4}};
#define CYCLES_TO_READ_A_BYTE 0.25 /* where two cores share the memory */
#define CYCLES_TO_GATHER 0.15      /* an element of a patch */
#define CYCLES_TO_TRANSFORM 0.5    /* a channel of a point of a square, in or out */
#define CYCLES_TO_ACTIVATE 0.3     /* an element, in a pass of the runtime's */

/* Most of a network's error in bytes arises where a sum has few terms, or a pixel few channels:
 * there nothing averages it out. Those layers also gain least. Raw input is as bad, since its
 * channels are much alike. */
enum { FEWEST_TERMS_IN_BYTES = 96, FEWEST_CHANNELS_IN_BYTES = 32 };

enum { FILTERS_TOGETHER = 16 };

static bool all_within(hn_ints list, int count, int64_t least)
{
    for (int i = 0; i < list.count; i++)
        if (list.items[i] < least || list.items[i] > HK_MOST_INPUTS)
            return false;
    return list.count == 0 || list.count == count;
}

bool hn_window_suits_kernels(const hn_node *node, hn_ints taps)
{
    hn_ints strides = hn_attr_ints(node, "strides");
    /* For a stride beyond the window the runtime pads by a negative amount, which from -2 on may
     * move the window. */
    for (int i = 0; i < strides.count && i < taps.count; i++)
        if (strides.items[i] > taps.items[i] + (node->op == HN_OP_Conv) &&
            hn_starts_with(hn_attr_string(node, "auto_pad"), "SAME"))
            return false;
    return all_within(taps, taps.count, 1) && all_within(strides, taps.count, 1) &&
           all_within(hn_attr_ints(node, "dilations"), taps.count, 1) &&
           all_within(hn_attr_ints(node, "pads"), 2 * taps.count, 0);
}

const char *hn_conv_obstacle(const hn_layer *layer)
{
    if (layer->reason)
        return layer->reason;
    const hn_weight *w = layer->weight;
    hn_ints taps = {w->tensor->dims + 2, w->tensor->rank - 2};
    if (taps.count > 2)
        return "it has more than two spatial axes";
    if (layer->addend && !hn_constant(layer->addend))
        return "its bias is not a constant";
    bool fits = w->inputs * w->taps <= HK_MOST_INPUTS && w->groups <= HK_MOST_INPUTS &&
                hn_window_suits_kernels(layer->node, taps);
    return fits ? NULL : "its window or its stride is too large";
}

bool hn_has_dense_window(const hn_node *conv)
{
    return hn_all_are(hn_attr_ints(conv, "strides"), 1) &&
           hn_all_are(hn_attr_ints(conv, "dilations"), 1);
}

static bool is_depthwise(const hn_weight *w)
{
    return w->groups > 1 && w->inputs == 1 && w->filters == 1;
}

static double round_up(double size, double multiple)
{
    return ceil(size / multiple) * multiple;
}

static double cycles_of(const hn_weight *w, hn_extent result, hn_conv_form form)
{
    /* The kernels join narrow groups. */
    double joined = fmin((double)w->groups, fmax(floor(FILTERS_TOGETHER / (double)w->filters), 1));
    double inputs = (double)w->inputs * joined, filters = round_up((double)w->filters * joined, 8);
    double depth = inputs * (form.winograd ? 1 : (double)w->taps);
    if (form.run) {
        depth = round_up(depth, 2 * (double)form.run);
        filters = round_up(filters, FILTERS_TOGETHER);
    }
    double side = !form.winograd ? 1 : form.run ? 2 : 4;
    double points = form.winograd ? (side + 2) * (side + 2) : 1;
    double tokens = ceil(result.height / side) * ceil(result.width / side);
    double product = costs[form.arithmetic].product * (form.run == HK_SHORT_RUN ? 1.08 : 1);
    double reading = costs[form.arithmetic].weight_bytes * CYCLES_TO_READ_A_BYTE;
    double rest = costs[form.arithmetic].token + depth * costs[form.arithmetic].token_element;
    if (form.winograd)
        rest = (form.run ? rest : 0) + (inputs + filters) * CYCLES_TO_TRANSFORM;
    else if (w->taps > 1 && w->groups == 1 && w->inputs <= HK_FEW_CHANNELS)
        rest = inputs * (1 + form.arithmetic);
    else if (w->taps > 1)
        rest += depth * CYCLES_TO_GATHER;
    /* Weights are read while others are multiplied, but not for free. */
    return (double)w->groups / joined * points *
           (depth * filters * hypot(tokens * product, reading) + tokens * rest);
}

static double products_of(const hn_weight *w, hn_extent result)
{
    return result.height * result.width * (double)w->tensor->count;
}

hn_conv_form hn_choose_conv_form(const hn_layer *layer, hn_extent result, hn_arithmetic coarsest,
                                 size_t longest_run)
{
    const double least_gain = 1.1; /* for a form that rounds more */
    const hn_weight *w = layer->weight;
    if (is_depthwise(w))
        return (hn_conv_form){.cycles = products_of(w, result) * 2 * costs[HN_IN_FLOATS].product};
    bool may_square = w->tensor->rank == 4 && w->tensor->dims[2] == 3 && w->tensor->dims[3] == 3 &&
                      hn_has_dense_window(layer->node);
    bool may_take_bytes = w->groups == 1 && !layer->x->is_input &&
                          w->inputs >= FEWEST_CHANNELS_IN_BYTES &&
                          w->inputs * w->taps >= FEWEST_TERMS_IN_BYTES;
    static const hn_conv_form forms[] = {
        {HN_IN_FLOATS, .winograd = false},      {HN_IN_FLOATS, .winograd = true},
        {HN_IN_WORDS, .winograd = false},       {HN_IN_WORDS, .winograd = true},
        {HN_IN_BYTES, .run = HK_SHORT_RUN},     {HN_IN_BYTES, .run = HK_LONG_RUN},
        {HN_IN_BYTES, true, .run = HK_LONG_RUN}};
    hn_conv_form best = {.cycles = INFINITY};
    for (size_t i = 0; i < HN_COUNT(forms); i++) {
        hn_conv_form form = forms[i];
        if (form.arithmetic > coarsest || form.run > longest_run ||
            (form.winograd && !may_square) || (form.run && !may_take_bytes))
            continue;
        form.cycles = cycles_of(w, result, form);
        bool rounds_more = form.arithmetic > best.arithmetic || (form.run && form.winograd);
        if (form.cycles * (rounds_more ? least_gain : 1) < best.cycles)
            best = form;
    }
    return best;
}

double hn_runtime_conv_cycles(const hn_layer *layer, hn_extent result)
{
    const hn_weight *w = layer->weight;
    double outputs = result.height * result.width * (double)hn_weight_outputs(w);
    /* It is slow at groups, and at sequences, for which it has no blocked layout. */
    double slowness = w->groups == 1 ? 1 : w->tensor->rank == 3 ? 8 : 3;
    return products_of(w, result) * slowness * costs[HN_IN_FLOATS].product +
           (double)w->tensor->count * 4 * CYCLES_TO_READ_A_BYTE + outputs * CYCLES_TO_ACTIVATE;
}
