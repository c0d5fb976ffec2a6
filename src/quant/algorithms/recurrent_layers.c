#include "quant/algorithms/recurrent_layers.h"

#include "quant/algorithms/rounding.h"

/* With fewer, the scales and the new nodes would take what 8 bits save. */
enum { FEWEST_WEIGHTS = 1024 };

/* The constant behind a weight, which may be stored in another type and cast. */
static const hn_tensor *stored_tensor(const hn_value *value)
{
    const hn_node *cast = hn_made_by(value, HN_OP_Cast);
    const hn_value *source = cast ? hn_input(cast, 0) : value;
    const hn_tensor *tensor = hn_constant(source);
    bool is_own = !cast || source->use_count == 1;
    return tensor && is_own && hn_dtype_is_real(tensor->dtype) ? tensor : NULL;
}

static const char *why_not_constant(const hn_value *value)
{
    if (value && value->initializer)
        return "its weight is a graph input too, which a caller may override";
    if (hn_made_by(value, HN_OP_Cast))
        value = hn_input(value->producer, 0);
    const hn_node *cast =
        hn_made_by(value, HN_OP_Mul) ? hn_made_by(hn_input(value->producer, 0), HN_OP_Cast) : NULL;
    const hn_tensor *codes = cast ? hn_constant(hn_input(cast, 0)) : NULL;
    bool has_codes =
        (codes && codes->dtype == HN_INT8) || (value && hn_dequantizes(value->producer));
    return has_codes ? "quantized already" : "it has no constant weight";
}

static const char *weights_obstacle(const hn_node *node)
{
    size_t count = 0;
    for (int i = 1; i <= HN_RECURRENT_WEIGHTS; i++) {
        const hn_value *value = hn_input(node, i);
        const hn_tensor *tensor = stored_tensor(value);
        if (!tensor)
            return why_not_constant(value);
        if (value->type->dtype != HN_FLOAT && value->type->dtype != HN_FLOAT16)
            return "its weight is not float32 or float16";
        if (tensor->rank != 3 || tensor->count == 0)
            return "its weight is empty or of an unusual rank";
        count += tensor->count;
    }
    return count < FEWEST_WEIGHTS ? "it has too few weights to save anything" : NULL;
}

static const char *recipe_obstacle(const hn_quant_recipe *recipe)
{
    if (hn_placement_for(recipe) != HN_PLACE_KERNELS ||
        (recipe->device && hn_streq(recipe->device, "npu")))
        return "the provider's compiler may not take a recurrent layer with 8-bit weights";
    if (recipe->mode == HN_QUANT_STATIC && hn_dtype_bits(recipe->weight_type) == 16)
        return "a recurrent layer has no form with 16-bit weights";
    return NULL;
}

/* DynamicQuantizeLSTM takes one range for the input, and one for the state, of the whole batch. */
static bool has_integer_kernel(const hn_node *node, const hn_quant_recipe *recipe)
{
    if (recipe->mode != HN_QUANT_DYNAMIC || !hn_streq(recipe->provider, "CPUExecutionProvider") ||
        node->op != HN_OP_LSTM || hn_attr_int_or(node, "layout", 0) != 0 ||
        hn_input(node, 1)->type->dtype != HN_FLOAT)
        return false;
    hn_shape x = hn_input(node, 0)->type->shape;
    bool is_alone = x.rank == 3 && hn_dim_is_fixed(x.dims[1]) && x.dims[1].constant == 1;
    return is_alone || recipe->activation_scale == HN_SCALE_TENSOR;
}

static hn_recurrent_layer *describe(const hn_quant_job *job, hn_node *node)
{
    hn_recurrent_layer *layer = HN_NEW(job->arena, hn_recurrent_layer);
    layer->node = node;
    layer->reason = node->graph->function ? HN_IN_FUNCTION : weights_obstacle(node);
    if (!layer->reason)
        layer->reason = hn_quant_exclusion(job->scope, node);
    if (!layer->reason)
        layer->reason = recipe_obstacle(job->recipe);
    layer->in_integers = !layer->reason && has_integer_kernel(node, job->recipe);
    return layer;
}

/* Returns whether the layer had to change, to store the weight as its other readers do. */
static bool agree_with_readers(const hn_map *by_node, hn_recurrent_layer *layer,
                               const hn_value *weight)
{
    HN_EACH_USE (use, weight) {
        const hn_recurrent_layer *other = hn_map_get(by_node, HN_KEY(use->node));
        if (!other || other->reason || use == use->node->inputs ||
            use > use->node->inputs + HN_RECURRENT_WEIGHTS) {
            layer->reason = "another node needs its weights in float";
            return true;
        }
        if (layer->in_integers && !other->in_integers) {
            layer->in_integers = false;
            return true;
        }
    }
    return false;
}

/* A weight in two forms would make the file larger. */
static void settle_shared(const hn_map *by_node, hn_recurrent_layers layers)
{
    for (bool changed = true; changed;) {
        changed = false;
        for (size_t i = 0; i < layers.count; i++)
            for (int k = 1; k <= HN_RECURRENT_WEIGHTS && !layers.items[i]->reason; k++)
                changed |= agree_with_readers(by_node, layers.items[i],
                                              hn_input(layers.items[i]->node, k));
    }
}

static hn_weight *weight_of(hn_arena *arena, hn_node *node, hn_value *value)
{
    const hn_tensor *tensor = stored_tensor(value);
    if (tensor->dtype != HN_FLOAT)
        tensor = hn_tensor_convert(arena, tensor, HN_FLOAT);
    const int64_t dims[] = {tensor->dims[0] * tensor->dims[1], tensor->dims[2]};
    hn_weight *w = HN_NEW(arena, hn_weight);
    *w = (hn_weight){.value = value,
                     .tensor = hn_tensor_reshaped(arena, tensor, 2, dims),
                     .groups = 1,
                     .filters = (size_t)dims[0],
                     .inputs = (size_t)dims[1],
                     .taps = 1,
                     .strides = {0, (size_t)dims[1], 1},
                     .transposed = true,
                     .emitted.arena = arena};
    hn_layer product = {HN_LAYER_PRODUCT, node, .weight = w, .alpha = 1, .beta = 1};
    HN_PUSH(arena, w->layers, HN_COPY(arena, hn_layer, &product, 1));
    return w;
}

/* Codes that are only stored are signed, and cannot saturate. */
static void round_layer(const hn_quant_job *job, hn_map *weights, hn_recurrent_layer *layer)
{
    hn_quant_recipe recipe = {.mode = HN_QUANT_DYNAMIC, .weight_type = HN_INT8};
    if (layer->in_integers) {
        recipe.weight_type = job->recipe->weight_type;
        recipe.reduce_range = job->recipe->reduce_range;
    }
    for (int i = 0; i < HN_RECURRENT_WEIGHTS && !layer->reason; i++) {
        hn_value *value = hn_input(layer->node, 1 + i);
        void **slot = hn_map_slot(weights, HN_KEY(value->id));
        *slot = *slot ? *slot : weight_of(job->arena, layer->node, value);
        layer->weights[i] = *slot;
        if (!layer->weights[i]->codes.values)
            layer->reason = hn_round_dynamic(layer->weights[i], &recipe);
    }
}

hn_recurrent_layers hn_choose_recurrent_layers(const hn_quant_job *job)
{
    hn_recurrent_layers layers = {0};
    hn_map by_node = {.arena = job->arena}, weights = {.arena = job->arena};
    for (size_t i = 0; i <= job->model->functions.count; i++) {
        HN_EACH_NODE_DEEP (node, hn_model_body(job->model, i)) {
            if (!hn_is_recurrent(node->op))
                continue;
            hn_recurrent_layer *layer = describe(job, node);
            *hn_map_slot(&by_node, HN_KEY(node)) = layer;
            HN_PUSH(job->arena, layers, layer);
        }
    }
    settle_shared(&by_node, layers);
    for (size_t i = 0; i < layers.count; i++)
        round_layer(job, &weights, layers.items[i]);
    settle_shared(&by_node, layers); /* since rounding may refuse a weight */
    return layers;
}
