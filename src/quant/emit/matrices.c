/* What the forms of a matrix have in common: its smoothing, its float inputs and its bias. */
#include "kernels/operators.h"
#include "quant/algorithms/panel.h"
#include "quant/algorithms/smoothing.h"
#include "quant/emit/forms.h"
#include "quant/emit/products.h"
#include "quant/values.h"

static hn_value *inverse_gains(const hn_value *base, const hn_weight *weight)
{
    return hn_make_constant(base, "smoothing", hn_smoothed_row(weight, NULL, NULL));
}

static void smooth(hn_layer *layer)
{
    hn_smoothing *smoothing = layer->smoothing;
    const hn_weight *w = layer->weight;
    hn_fold_smoothing(layer, false);
    if (!smoothing->result) {
        hn_value *x = hn_insert_after(layer->x, "smoothed", HN_OP_Mul, inverse_gains(layer->x, w));
        if (w->input_shifts)
            x = hn_insert_after(
                x, "centred", HN_OP_Add,
                hn_make_constant(x, "offsets", hn_smoothed_row(w, NULL, w->input_shifts)));
        smoothing->result = x;
    }
    layer->x = smoothing->result;
}

/* The constant `bias` times `factor`, plus the weight's change. `bias` may be NULL. */
static hn_value *changed_bias(const hn_layer *layer, const hn_value *bias, double factor)
{
    const hn_weight *w = layer->weight;
    const hn_tensor *old = hn_constant(bias);
    const int64_t count = (int64_t)w->filters;
    hn_tensor *row = hn_tensor_new(layer->node->graph->model->arena, HN_FLOAT, old ? old->rank : 1,
                                   old ? old->dims : &count);
    for (size_t i = 0; i < row->count; i++)
        hn_tensor_set_double(row, i,
                             (old ? hn_tensor_double(old, i) * factor : 0) +
                                 (double)layer->alpha * w->bias_change[i]);
    return hn_make_constant(layer->node->outputs[0], "bias", row);
}

/* False if the layer has an addend that cannot take the weight's change. */
static bool change_bias(hn_layer *layer)
{
    hn_node_input at = hn_bias_of(layer);
    if (at.node) {
        bool is_own = layer->addend != NULL;
        hn_value *bias = changed_bias(layer, hn_input(at.node, at.index), is_own ? layer->beta : 1);
        hn_replace_input(at.node, at.index, bias);
        layer->addend = is_own ? bias : layer->addend;
    } else if (!layer->addend) {
        layer->addend = changed_bias(layer, NULL, 0);
    } else {
        return false;
    }
    layer->beta = 1;
    return true;
}

static hn_value *addend_times_beta(const hn_layer *layer)
{
    hn_value *addend = layer->addend;
    if (!addend || layer->beta == 1)
        return addend;
    if (hn_constant(addend))
        return hn_make_scaled(addend, "scaled", hn_constant(addend), layer->beta);
    hn_value *beta = hn_make_scalar(addend, "beta", layer->weight->tensor->dtype, layer->beta);
    return hn_insert_before(layer->node, "bias", HN_OP_Mul, addend, beta);
}

/* Its indices, and their rows of weights. */
static void make_float_part(const hn_layer *layer, hn_value **part)
{
    const hn_weight *w = layer->weight;
    hn_node *node = layer->node;
    hn_float_inputs inputs = w->float_inputs;
    hn_tensor *rows = hn_tensor_new(node->graph->model->arena, HN_FLOAT, 2,
                                    (int64_t[]){(int64_t)inputs.count, (int64_t)w->filters});
    for (size_t i = 0; i < rows->count; i++) {
        size_t input = (size_t)inputs.items[i / w->filters];
        hn_tensor_set_double(rows, i,
                             (double)hn_matrix_at(w, input, i % w->filters) *
                                 w->input_gains[input] * layer->alpha);
    }
    part[0] = hn_make_int64s(node->outputs[0], "channels", inputs.items, inputs.count);
    part[1] = hn_make_constant(node->outputs[0], "float_rows", rows);
}

/* NULL if it has no float inputs, or its kernel takes them. */
static hn_value *float_product(const hn_layer *layer, hn_node *core)
{
    hn_value *part[2];
    if (!layer->weight->float_inputs.count)
        return NULL;
    make_float_part(layer, part);
    if (layer->weight->kernel_run) {
        hn_set_more_inputs(core, HK_FLOAT_INPUTS, part, 2);
        return NULL;
    }
    hn_value *x = hn_insert_before(layer->node, "outliers", HN_OP_Gather, layer->x, part[0]);
    return hn_insert_before(layer->node, "exact", HN_OP_MatMul, hn_with_int(x, "axis", -1),
                            part[1]);
}

static hn_emitted emit_product(hn_dynamic_emitter *e, hn_layer *layer)
{
    hn_node *node = layer->node;
    const hn_weight *w = layer->weight;
    hn_value *change = w->bias_change && !change_bias(layer) ? changed_bias(layer, NULL, 0) : NULL;
    if (layer->kind == HN_LAYER_ATTENTION && layer->input_scale == HN_SCALE_TENSOR)
        return hn_dynamic_attention(e, layer);
    hn_value *addend = addend_times_beta(layer);
    bool is_bias = hn_is_row(addend, w->filters) && hn_constant(addend)->rank == 1;
    hn_value *bias = is_bias ? addend : NULL;
    hn_emitted made = w->kernel_run   ? hn_kernel_product(layer, &bias)
                      : w->block_size ? hn_blocked_product(layer)
                                      : hn_dynamic_product(e, layer, &bias);
    hn_value *const terms[] = {is_bias ? bias : addend, change, float_product(layer, made.core)};
    for (size_t i = 0; i < HN_COUNT(terms); i++)
        if (terms[i])
            made.result = hn_insert_before(node, "biased", HN_OP_Add, made.result, terms[i]);
    if (layer->kind == HN_LAYER_ATTENTION)
        made.result = hn_attend(layer, made.result);
    return made;
}

static hn_emitted emit_lookup(const hn_layer *layer)
{
    const hn_weight *w = layer->weight;
    hn_emitted made = w->block_size ? hn_blocked_lookup(layer) : hn_dynamic_lookup(layer);
    if (w->input_gains)
        made.result = hn_insert_before(layer->node, "restored", HN_OP_Mul, made.result,
                                       inverse_gains(made.result, w));
    return made;
}

void hn_emit_matrices(const hn_quant_job *job, hn_layer_list layers)
{
    /* A model that has none of the runtime's own operators stays portable. */
    hn_dynamic_emitter e = {{.arena = job->arena},
                            hn_model_uses_domain(job->model, HN_DOMAIN_MICROSOFT) &&
                                hn_streq(job->recipe->provider, "CPUExecutionProvider")};
    for (size_t i = 0; i < layers.count; i++)
        if (layers.items[i]->smoothing)
            smooth(layers.items[i]);
    for (size_t i = 0; i < layers.count; i++) {
        hn_layer *layer = layers.items[i];
        hn_node *node = layer->node;
        if (layer->reason)
            continue;
        hn_emitted made =
            layer->kind == HN_LAYER_LOOKUP ? emit_lookup(layer) : emit_product(&e, layer);
        made.core->name = *node->name ? node->name : made.core->name;
        made.core->extra = node->extra;
        hn_replace_node(node, made.result);
    }
}
