/* Which scale and zero point belong to a tensor. Operators go by their names here, as the nodes of
 * a graph under edit are not bound. */
#include "edit/editor.h"

enum { NONE = -1, ALL = 1 << 20 };

/* Each quantized input is followed by its scale and zero point. */
typedef struct {
    const char *op_type;
    int first, inputs; /* the first of those inputs, and how many there are */
    int output_scale;
} layout;

static const layout layouts[] = {
    {"QuantizeLinear", 0, 1, 1},
    {"DequantizeLinear", 0, 1, 1},
    {"QLinearConv", 0, 2, 6},
    {"QLinearConvTranspose", 0, 2, 6},
    {"QLinearMatMul", 0, 2, 6},
    {"QLinearAdd", 0, 2, 6},
    {"QLinearMul", 0, 2, 6},
    {"QGemm", 0, 2, 7},
    {"QLinearWhere", 1, 2, 7},
    {"QLinearConcat", 2, ALL, 0},
    {"QLinearSigmoid", 0, 1, 3},
    {"QLinearLeakyRelu", 0, 1, 3},
    {"QLinearSoftmax", 0, 1, 3},
    {"QLinearAveragePool", 0, 1, 3},
    {"QLinearGlobalAveragePool", 0, 1, 3},
    {"QLinearReduceMean", 0, 1, 3},
};

static const char *const movers[] = {"Reshape", "Transpose", "Squeeze", "Unsqueeze",
                                     "Flatten", "Identity",  "MaxPool", "Pad",
                                     "Split",   "Slice",     "Gather",  "Expand"};

static const layout *layout_of(const hn_node *node)
{
    for (size_t i = 0; node && i < HN_COUNT(layouts); i++)
        if (hn_streq(node->op_type, layouts[i].op_type))
            return &layouts[i];
    return NULL;
}

/* Whether that output holds elements of the first input; MaxPool's second holds indices. */
static bool moves_into(const hn_node *node, const hn_value *output)
{
    if (!node || !output || (hn_output(node, 0) != output && !hn_streq(node->op_type, "Split")))
        return false;
    for (size_t i = 0; i < HN_COUNT(movers); i++)
        if (hn_streq(node->op_type, movers[i]))
            return true;
    return false;
}

static hn_scale_names names_of(const hn_value *scale, const hn_value *zero_point)
{
    return (hn_scale_names){scale ? scale->name : NULL,
                            scale && zero_point ? zero_point->name : NULL};
}

static hn_scale_names from_producer(const hn_value *value)
{
    const hn_node *node = value->producer;
    if (!node)
        return (hn_scale_names){0};
    if (hn_streq(node->op_type, "DynamicQuantizeLinear") && hn_output(node, 0) == value)
        return names_of(hn_output(node, 1), hn_output(node, 2));
    const layout *form = layout_of(node);
    if (!form)
        return (hn_scale_names){0};
    return names_of(hn_input(node, form->output_scale), hn_input(node, form->output_scale + 1));
}

static hn_scale_names from_reader(const hn_use *use)
{
    const layout *form = layout_of(use->node);
    int index = form ? (int)(use - use->node->inputs) : NONE;
    if (!form || index < form->first || (index - form->first) % 3 ||
        (index - form->first) / 3 >= form->inputs)
        return (hn_scale_names){0};
    return names_of(hn_input(use->node, index + 1), hn_input(use->node, index + 2));
}

typedef struct {
    hn_arena *arena;
    hn_map seen;
    HN_VEC(const hn_value *) values;
} walk;

static void reach(walk *w, const hn_value *value)
{
    void **slot = hn_map_slot(&w->seen, HN_KEY(value));
    if (value && !*slot)
        HN_PUSH(w->arena, w->values, value);
    *slot = w;
}

static hn_scale_names visit(walk *w, const hn_value *value)
{
    hn_scale_names found = from_producer(value);
    if (moves_into(value->producer, value))
        reach(w, hn_input(value->producer, 0));
    for (const hn_use *use = value->uses; use && !found.scale; use = use->next) {
        found = from_reader(use);
        const hn_node *node = use->node;
        for (int i = 0; node && use == node->inputs && i < node->output_count; i++)
            if (moves_into(node, node->outputs[i]))
                reach(w, node->outputs[i]);
    }
    return found;
}

static const hn_value *companion(hn_arena *arena, const hn_editor *e, const char *name,
                                 const char *suffix)
{
    size_t size = strlen(name), ending = strlen("_quantized");
    if (size < ending || !hn_streq(name + size - ending, "_quantized"))
        return NULL;
    const hn_symbol *symbol =
        hn_symbol_find(e, hn_format(arena, "%.*s%s", (int)(size - ending), name, suffix));
    return symbol && symbol->value->initializer ? symbol->value : NULL;
}

hn_scale_names hn_edit_scale_zero(hn_editor *e, const char *name)
{
    const hn_symbol *symbol = hn_symbol_find(e, name);
    walk w = {.arena = hn_arena_new()};
    w.seen.arena = w.arena;
    reach(&w, symbol ? symbol->value : NULL);
    hn_scale_names found = {0};
    for (size_t i = 0; i < w.values.count && !found.scale; i++)
        found = visit(&w, w.values.items[i]);
    if (!found.scale)
        found = names_of(companion(w.arena, e, name, "_scale"),
                         companion(w.arena, e, name, "_zero_point"));
    hn_arena_free(w.arena);
    return found;
}
