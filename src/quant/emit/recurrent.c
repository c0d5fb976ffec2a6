/* An LSTM that computes in integers becomes ONNX Runtime's DynamicQuantizeLSTM. Any other layer
 * stays, and reads each weight as Cast(codes) * scales. The runtime folds that as it loads the
 * model, which it would not do for a DequantizeLinear. */
#include "quant/emit/recurrent.h"

#include "quant/emit/nodes.h"
#include "tensor/layout.h"

enum { FIRST_SCALE_INPUT = 8 };

static hn_arena *arena_of(const hn_weight *w)
{
    return w->value->graph->model->arena;
}

static int64_t directions_of(const hn_weight *w)
{
    const hn_node *cast = hn_made_by(w->value, HN_OP_Cast);
    return hn_constant(cast ? hn_input(cast, 0) : w->value)->dims[0];
}

/* Codes or scales, with the rows of each direction apart. Rank 2 leaves out the last axis. */
static const hn_tensor *by_direction(const hn_weight *w, const hn_tensor *tensor, int rank)
{
    int64_t directions = directions_of(w);
    const int64_t dims[] = {directions, (int64_t)w->filters / directions,
                            (int64_t)(tensor->count / w->filters)};
    return hn_tensor_reshaped(arena_of(w), tensor, rank, dims);
}

/* Once, in the weight's own graph, so that no loop repeats it. */
static hn_value *restored(hn_weight *w)
{
    void **slot = hn_map_slot(&w->emitted, hn_bytes_of("restored"));
    if (*slot)
        return *slot;
    hn_value *codes = hn_make_constant(w->value, "quantized", by_direction(w, w->codes.values, 3));
    hn_value *scales = hn_make_constant(w->value, "scale", by_direction(w, w->codes.scales, 3));
    hn_value *real = hn_with_int(hn_insert_after(codes, "real", HN_OP_Cast, NULL), "to", HN_FLOAT);
    real = hn_insert_after(real, "scaled", HN_OP_Mul, scales);
    /* Scales in float16 would underflow. */
    if (w->value->type->dtype == HN_FLOAT16)
        real = hn_with_int(hn_insert_after(real, "half", HN_OP_Cast, NULL), "to", HN_FLOAT16);
    return *slot = real;
}

/* The kernel takes [directions, inputs, outputs], and a zero point for each scale. */
static void give_codes(hn_node *kernel, int which, hn_weight *w)
{
    hn_arena *arena = arena_of(w);
    hn_value *values = hn_map_get(&w->emitted, hn_bytes_of("quantized"));
    if (!values)
        values = hn_weight_constant(
            w, "quantized",
            hn_tensor_transpose(arena, by_direction(w, w->codes.values, 3), (int64_t[]){0, 2, 1}));
    const hn_tensor *scales = by_direction(w, w->codes.scales, 2);
    hn_tensor *zeros = hn_tensor_new(arena, w->codes.values->dtype, 2, scales->dims);
    for (size_t i = 0; i < zeros->count; i++)
        hn_tensor_set_int(zeros, i, hn_tensor_int(w->codes.zero_points, 0));
    hn_node_set_input(kernel, 1 + which, values);
    hn_node_set_input(kernel, FIRST_SCALE_INPUT + 2 * which,
                      hn_weight_constant(w, "scale", scales));
    hn_node_set_input(kernel, FIRST_SCALE_INPUT + 2 * which + 1,
                      hn_weight_constant(w, "zero_point", zeros));
}

static void emit_kernel(const hn_recurrent_layer *layer)
{
    hn_node *node = layer->node;
    hn_model_import(node->graph->model, HN_DOMAIN_MICROSOFT, 1);
    hn_node *kernel = hn_node_new(node->graph, node, HN_OP_MS_DynamicQuantizeLSTM,
                                  node->input_count, node->output_count);
    kernel->name = node->name;
    kernel->extra = node->extra;
    hn_copy_attributes(node, kernel);
    for (int i = 0; i < node->input_count; i++)
        hn_node_set_input(kernel, i, hn_input(node, i));
    for (int i = 0; i < HN_RECURRENT_WEIGHTS; i++)
        give_codes(kernel, i, layer->weights[i]);
    for (int i = 0; i < node->output_count; i++) {
        hn_value *output = hn_output(node, i);
        hn_node_set_output(node, i, NULL);
        hn_node_set_output(kernel, i, output);
    }
    hn_node_remove(node);
}

/* The other algorithms have recorded the Cast of a weight as a node that they left. */
static void drop_float_weight(hn_quant_scope *scope, hn_value *value)
{
    hn_node *cast = hn_made_by(value, HN_OP_Cast);
    if (!cast) {
        hn_drop_constant(value);
    } else if (!value->removed && !value->uses) {
        const char *name = hn_quant_node_name(cast);
        HN_KEEP_IF(scope->entries, i,
                   !scope->entries.items[i].reason || scope->entries.items[i].node != name);
        hn_remove_with_constants(cast);
    }
}

void hn_quantize_recurrent(const hn_quant_job *job)
{
    hn_recurrent_layers layers = hn_choose_recurrent_layers(job);
    for (size_t i = 0; i < layers.count; i++) {
        const hn_recurrent_layer *layer = layers.items[i];
        hn_quant_record(job->scope, layer->node, layer->reason);
        if (layer->reason)
            continue;
        if (layer->in_integers)
            emit_kernel(layer);
        for (int k = 0; k < HN_RECURRENT_WEIGHTS && !layer->in_integers; k++)
            hn_node_set_input(layer->node, 1 + k, restored(layer->weights[k]));
        for (int k = 0; k < HN_RECURRENT_WEIGHTS; k++)
            drop_float_weight(job->scope, layer->weights[k]->value);
    }
}
