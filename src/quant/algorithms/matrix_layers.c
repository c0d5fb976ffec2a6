#include "quant/algorithms/matrix_layers.h"

#include "kernels/operators.h"
#include "ops/traits.h"
#include "quant/algorithms/recurrent_layers.h"
#include "quant/algorithms/rounding.h"
#include "quant/calibrate/calibration.h"

/* Below this width a row's scale outweighs what narrowing it saves. */
enum { NARROWEST_TABLE = 16 };

bool hn_matrix_mode_covers(hn_op op)
{
    hn_layer_kind kind = hn_layer_kind_of(op);
    return kind == HN_LAYER_PRODUCT || kind == HN_LAYER_LOOKUP || kind == HN_LAYER_ATTENTION;
}

/* A mask of one axis holds each row's length, or else its start and its end. */
static bool holds_lengths(const hn_node *attention, const hn_value *mask)
{
    hn_shape rows = hn_input(attention, 0)->type->shape;
    return hn_made_by(mask, HN_OP_MS_EmbedLayerNormalization) ||
           hn_made_by(mask, HN_OP_ReduceSum) ||
           (rows.rank > 0 && hn_dim_same(mask->type->shape.dims[0], rows.dims[0]));
}

/* It becomes a QAttention with one scale for the tensor, and else a product and a
 * MultiHeadAttention.
 */
static const char *attention_obstacle(const hn_node *node, const hn_quant_recipe *recipe)
{
    hn_ints sizes = hn_attr_ints(node, "qkv_hidden_sizes");
    for (int i = 1; i < sizes.count; i++)
        if (sizes.items[i] != sizes.items[0])
            return "its queries and values differ in size";
    if (hn_input(node, 6) || hn_attr_int(node, "past_present_share_buffer") ||
        hn_attr_int(node, "do_rotary"))
        return "it rotates its keys or shares its cache";
    if (recipe->activation_scale == HN_SCALE_TENSOR)
        return hn_input(node, 5) ? "it has an attention bias, which QAttention does not take"
                                 : NULL;
    const hn_value *mask = hn_input(node, 3);
    int rank = mask ? mask->type->shape.rank : 2;
    bool broadcasts = mask && rank == 2 && hn_dim_is(mask->type->shape.dims[1], 1);
    if ((rank == 2 && !broadcasts) || rank == 3 || (rank == 1 && holds_lengths(node, mask)))
        return NULL;
    return "MultiHeadAttention may not take its mask; --activation-scale tensor does";
}

/* Whether the value, perhaps under another shape, multiplies an activation. */
static bool is_factor(const hn_value *value, int steps)
{
    HN_EACH_USE (use, value) {
        const hn_node *node = use->node;
        if (!node)
            continue;
        if (node->op == HN_OP_RotaryEmbedding || node->op == HN_OP_MS_RotaryEmbedding ||
            (node->op == HN_OP_Mul && !hn_constant(hn_input(node, use == node->inputs))))
            return true;
        bool moves = hn_op_has(node->op, HN_TRAIT_RESHAPE) || node->op == HN_OP_Cast;
        if (moves && steps > 0 && is_factor(hn_output(node, 0), steps - 1))
            return true;
    }
    return false;
}

/* The sines or the cosines of position 0 are all alike. */
static bool holds_rotations(const hn_node *lookup, const hn_tensor *table)
{
    for (size_t i = 1; i < (size_t)table->dims[1]; i++)
        if (hn_tensor_double(table, i) != hn_tensor_double(table, 0))
            return false;
    return is_factor(hn_output(lookup, 0), 2);
}

/* Whether the table holds whole numbers that are made integers again, or fills that hide scores. */
static bool holds_codes(const hn_node *lookup, const hn_tensor *table)
{
    HN_EACH_USE (use, hn_output(lookup, 0))
        if (use->node && use->node->op == HN_OP_Cast &&
            !hn_dtype_is_float((hn_dtype)hn_attr_int(use->node, "to")))
            return true;
    return hn_tensor_double(table, (size_t)table->dims[1] - 1) <= -1e4;
}

static bool holds_scales(const hn_value *table)
{
    HN_EACH_USE (use, table)
        if (use->node && use->node->op == HN_OP_MS_MatMulNBits)
            return true;
    return false;
}

static const char *lookup_obstacle(const hn_node *node, const hn_weight *table)
{
    int64_t axis = hn_attr_int(node, "axis");
    if ((axis != 0 && axis != -2) || !table->transposed)
        return "it does not look up rows";
    if (table->inputs < NARROWEST_TABLE)
        return "its rows are too short to gain from a scale each";
    if (holds_scales(hn_input(node, 0)))
        return "quantized already";
    if (holds_rotations(node, table->tensor))
        return "its table holds rotations, which must be exact";
    return holds_codes(node, table->tensor) ? "its table holds indices or a mask" : NULL;
}

static hn_layer *describe(hn_arena *arena, hn_node *node, const hn_quant_recipe *recipe)
{
    hn_layer *layer = hn_layer_new(arena, node, recipe->mode);
    if (layer->reason)
        return layer;
    /* The integer kernels take [inputs, filters], however the node read it. */
    layer->weight->filter_axis = 1;
    if (layer->kind == HN_LAYER_LOOKUP)
        layer->reason = lookup_obstacle(node, layer->weight);
    if (layer->kind == HN_LAYER_ATTENTION)
        layer->reason = attention_obstacle(node, recipe);
    return layer;
}

static void list_layers(hn_arena *arena, const hn_graph *graph, const hn_quant_recipe *recipe,
                        hn_layer_list *layers)
{
    HN_EACH_NODE_DEEP (node, graph) {
        if (recipe->kernel_run && node->op == HN_OP_Conv && !graph->function)
            continue; /* quant/kernels takes those */
        bool has_weights = hn_quant_has_weights(node) && !hn_matrix_transposed_by(node);
        bool covered = hn_matrix_mode_covers(node->op) && (has_weights || node->op != HN_OP_Gather);
        hn_layer left = {.node = node, .reason = covered ? HN_IN_FUNCTION : HN_MATRIX_COVERAGE};
        if (covered && !graph->function)
            HN_PUSH(arena, *layers, describe(arena, node, recipe));
        else if (covered || (has_weights && !hn_is_recurrent(node->op)))
            HN_PUSH(arena, *layers, HN_COPY(arena, hn_layer, &left, 1));
    }
}

hn_layer_list hn_list_matrix_layers(hn_arena *arena, const hn_model *model,
                                    const hn_quant_recipe *recipe)
{
    hn_layer_list layers = {0};
    for (size_t i = 0; i <= model->functions.count; i++)
        list_layers(arena, hn_model_body(model, i), recipe, &layers);
    return layers;
}

/* Whether a node that is not in the set reads the table, perhaps through a Transpose. */
static bool has_other_readers(const hn_map *nodes, const hn_value *table)
{
    HN_EACH_USE (use, table)
        if (hn_matrix_transposed_by(use->node) ? has_other_readers(nodes, use->node->outputs[0])
                                               : !hn_map_get(nodes, HN_KEY(use->node)))
            return true;
    return false;
}

/* A lookup gains nothing but size, so it stays unless its float table leaves the model. */
static void leave_needed_tables(hn_arena *arena, hn_layer_list layers)
{
    hn_map quantized = {.arena = arena}, first_lookups = {.arena = arena};
    for (size_t i = 0; i < layers.count; i++)
        if (!layers.items[i]->reason)
            *hn_map_slot(&quantized, HN_KEY(layers.items[i]->node)) = layers.items[i];
    for (size_t i = 0; i < layers.count; i++) {
        hn_layer *layer = layers.items[i];
        if (layer->reason || layer->kind != HN_LAYER_LOOKUP)
            continue;
        void **slot = hn_map_slot(&first_lookups, HN_KEY(layer->weight->value));
        if (!*slot && has_other_readers(&quantized, layer->weight->value))
            layer->reason = "another node needs its table in float";
        *slot = *slot ? *slot : layer;
        layer->reason = ((hn_layer *)*slot)->reason;
    }
}

/* The projection onto the vocabulary has an output for each row of the largest table. It is a small
 * part of a large model, and nothing after it averages out its errors. */
static bool is_head(const hn_weight *w, size_t vocabulary)
{
    enum { FEWEST_WORDS = 4096 };
    return hn_weight_products(w) && w->filters == vocabulary && vocabulary >= FEWEST_WORDS &&
           w->filters > 4 * w->inputs;
}

/* On a CPU, a product of bytes with a scale for each token reads a prompt three times as fast as
 * one of 8-bit blocks. Without statistics it would be far less accurate. */
static bool prefers_filters(const hn_quant_job *job, const hn_weight *w)
{
    bool measured = false;
    for (size_t i = 0; i < w->layers.count; i++)
        measured |= hn_calibration_channels(job->calibration, w->layers.items[i]) != NULL;
    return measured && hn_may_run_on_cpu(job->recipe) && w->tensor->dtype == HN_FLOAT &&
           w->inputs <= HN_SAFE_INPUTS;
}

/* The errors of a small table, such as that of positions, reach every token, so it keeps 8 bits. */
static void choose_form(const hn_quant_job *job, hn_weight *w, double share, size_t vocabulary)
{
    const double small_table = 0.02;
    bool wide_head = job->recipe->wide_head && is_head(w, vocabulary);
    bool wide = job->recipe->weight_bits == 8 || wide_head;
    for (size_t i = 0; i < w->layers.count; i++)
        wide |= hn_quant_is_wide(job->scope, w->layers.items[i]->node);
    bool by_filter =
        hn_weight_products(w)
            ? (wide_head || (wide && job->recipe->kernel_run)) && prefers_filters(job, w)
            : w->tensor->dtype == HN_FLOAT && (wide || share < small_table);
    w->block_size = by_filter ? 0 : (size_t)job->recipe->block_size;
    w->block_bits = by_filter ? 0 : wide ? 8 : 4;
}

/* Nothing averages out the errors of a small classifier or router, so it stays in float. */
static void choose_blocks(const hn_quant_job *job, hn_layer_list layers)
{
    const double small_head = 0.001; /* as a share of all weights */
    const size_t few_outputs = 16;
    double total = 0;
    size_t vocabulary = 0;
    for (size_t i = 0; i < layers.count; i++) {
        const hn_weight *w = layers.items[i]->weight;
        total += w ? (double)w->tensor->count : 0;
        if (w && layers.items[i]->kind == HN_LAYER_LOOKUP && w->filters > vocabulary)
            vocabulary = w->filters;
    }
    for (size_t i = 0; i < layers.count; i++) {
        hn_weight *w = layers.items[i]->weight;
        if (layers.items[i]->reason)
            continue;
        double share = (double)w->tensor->count / total;
        if (!w->lookups && w->filters <= few_outputs && share < small_head)
            layers.items[i]->reason = "it has few outputs, and too few weights to save anything";
        choose_form(job, w, share, vocabulary);
        if (w->block_size * (size_t)w->block_bits >=
            w->inputs * (size_t)hn_dtype_bits(w->tensor->dtype))
            layers.items[i]->reason = "it has too few inputs to fill a block";
    }
}

/* A kernel packs its weights as it is made, and is shown only the constants of its own graph. */
static bool suits_kernels(const hn_weight *w)
{
    for (size_t i = 0; i < w->layers.count; i++)
        if (w->layers.items[i]->kind != HN_LAYER_LOOKUP &&
            w->layers.items[i]->node->graph != w->value->graph)
            return false;
    return hn_weight_products(w) && w->tensor->dtype == HN_FLOAT && w->inputs <= HK_MOST_INPUTS &&
           (!w->block_size || (w->block_size == HK_BLOCK && w->block_bits == 4));
}

hn_layer_list hn_choose_matrix_layers(const hn_quant_job *job)
{
    hn_layer_list layers = hn_list_matrix_layers(job->arena, job->model, job->recipe);
    for (size_t i = 0; i < layers.count; i++) {
        hn_layer *layer = layers.items[i];
        layer->reason = layer->reason ? layer->reason : hn_quant_exclusion(job->scope, layer->node);
        if (!layer->reason && job->recipe->mode == HN_QUANT_DYNAMIC &&
            hn_quant_is_wide(job->scope, layer->node))
            layer->reason = "it needs more bits, and only convolutions have a form between";
    }
    leave_needed_tables(job->arena, layers);
    hn_share_weights(job->arena, layers);
    for (size_t i = 0; i < layers.count; i++)
        if (!layers.items[i]->reason && layers.items[i]->kind == HN_LAYER_LOOKUP)
            layers.items[i]->weight->filter_axis = 0; /* Gather takes rows */
    if (job->recipe->mode == HN_QUANT_BLOCKS)
        choose_blocks(job, layers);
    for (size_t i = 0; job->recipe->kernel_run && i < layers.count; i++) {
        hn_weight *w = layers.items[i]->weight;
        if (!layers.items[i]->reason && suits_kernels(w)) {
            w->kernel_run = (size_t)job->recipe->kernel_run;
            w->filter_axis = 0;
        }
    }
    return layers;
}
