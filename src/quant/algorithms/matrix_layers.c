#include "quant/algorithms/matrix_layers.h"

#include "ops/traits.h"
#include "quant/algorithms/recurrent_layers.h"
#include "quant/floats.h"

/* Below this width a row's scale outweighs what narrowing it saves. */
enum { NARROWEST_TABLE = 16 };

bool hn_matrix_mode_covers(hn_quant_mode mode, hn_op op)
{
    hn_layer_kind kind = hn_layer_kind_of(op);
    return kind == HN_LAYER_PRODUCT || kind == HN_LAYER_LOOKUP ||
           (kind == HN_LAYER_ATTENTION && mode == HN_QUANT_DYNAMIC);
}

const char *hn_matrix_mode_coverage(hn_quant_mode mode)
{
    return mode == HN_QUANT_DYNAMIC
               ? "dynamic quantization covers MatMul, Gemm, Gather and Attention"
               : "int4 covers MatMul, Gemm and Gather";
}

/* QAttention lacks these features. */
static const char *attention_obstacle(const hn_node *node)
{
    hn_ints sizes = hn_attr_ints(node, "qkv_hidden_sizes");
    for (int i = 1; i < sizes.count; i++)
        if (sizes.items[i] != sizes.items[0])
            return "its queries and values differ in size, which QAttention does not allow";
    if (hn_input(node, 5))
        return "it has an attention bias, which QAttention does not take";
    if (hn_input(node, 6) || hn_attr_int(node, "past_present_share_buffer") ||
        hn_attr_int(node, "do_rotary"))
        return "it rotates its keys or shares its cache, which QAttention does not do";
    return NULL;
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

static hn_layer *describe(hn_arena *arena, hn_node *node, hn_quant_mode mode)
{
    hn_layer *layer = hn_layer_new(arena, node, mode);
    if (layer->reason)
        return layer;
    /* The integer kernels take [inputs, filters], however the node read it. */
    layer->weight->filter_axis = 1;
    if (layer->kind == HN_LAYER_LOOKUP)
        layer->reason = lookup_obstacle(node, layer->weight);
    if (layer->kind == HN_LAYER_ATTENTION)
        layer->reason = attention_obstacle(node);
    return layer;
}

static void list_layers(hn_arena *arena, const hn_graph *graph, hn_quant_mode mode,
                        hn_layer_list *layers)
{
    HN_EACH_NODE_DEEP (node, graph) {
        bool has_weights = hn_quant_has_weights(node) && !hn_matrix_transposed_by(node);
        bool covered =
            hn_matrix_mode_covers(mode, node->op) && (has_weights || node->op != HN_OP_Gather);
        hn_layer left = {.node = node,
                         .reason = covered ? HN_IN_FUNCTION : hn_matrix_mode_coverage(mode)};
        if (covered && !graph->function)
            HN_PUSH(arena, *layers, describe(arena, node, mode));
        else if (covered || (has_weights && !hn_is_recurrent(node->op)))
            HN_PUSH(arena, *layers, HN_COPY(arena, hn_layer, &left, 1));
    }
}

hn_layer_list hn_list_matrix_layers(hn_arena *arena, const hn_model *model, hn_quant_mode mode)
{
    hn_layer_list layers = {0};
    for (size_t i = 0; i <= model->functions.count; i++)
        list_layers(arena, hn_model_body(model, i), mode, &layers);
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

static uint32_t bits_at(const hn_weight *w, size_t input, size_t filter)
{
    size_t at = filter * w->strides.filter + input * w->strides.input;
    return hn_bits_of(hn_float_at(w->tensor->data, at));
}

/* The same for a float32 matrix and its transposed copy. */
static uint64_t fingerprint(const hn_weight *w)
{
    enum { SAMPLES = 16 };
    uint32_t samples[SAMPLES];
    for (size_t i = 0; i < SAMPLES; i++)
        samples[i] = bits_at(w, i * w->inputs / SAMPLES, i * w->filters / SAMPLES);
    return hn_hash(samples, sizeof samples, w->inputs * 31 + w->filters);
}

/* The copy lies as [inputs, filters] and the table as [filters, inputs]. Taking a few inputs at a
 * time uses more of each cache line of the table. */
static bool same_elements(const hn_weight *copy, const hn_weight *table)
{
    enum { STRIP = 256, FEW = 4 };
    size_t inputs = copy->inputs, filters = copy->filters;
    const uint8_t *a = copy->tensor->data, *b = table->tensor->data;
    uint32_t differences = inputs != table->inputs || filters != table->filters;
    for (size_t first = 0; !differences && first < filters; first += STRIP) {
        size_t end = first + STRIP < filters ? first + STRIP : filters;
        for (size_t next = 0; next < inputs; next += FEW) {
            size_t top = next + FEW <= inputs ? next : inputs - FEW; /* a table is wide enough */
            for (size_t n = first; n < end; n++)
                for (size_t k = 0; k < FEW; k++)
                    differences |= hn_bits_of(hn_float_at(a, (top + k) * filters + n)) ^
                                   hn_bits_of(hn_float_at(b, n * inputs + top + k));
        }
    }
    return !differences;
}

/* Exporters store the projection that is tied to a table as a transposed copy. */
static void tie_copies(hn_arena *arena, hn_layer_list layers)
{
    hn_map tables = {.arena = arena};
    for (size_t i = 0; i < layers.count; i++) {
        hn_layer *layer = layers.items[i];
        if (layer->reason || layer->weight->tensor->dtype != HN_FLOAT)
            continue;
        uint64_t key = fingerprint(layer->weight);
        hn_weight *table = hn_map_get(&tables, HN_KEY(key));
        if (layer->kind == HN_LAYER_LOOKUP && !table)
            *hn_map_slot(&tables, HN_KEY(key)) = layer->weight;
        else if (table && !layer->weight->transposed &&
                 hn_graph_within(layer->node->graph, table->value->graph) &&
                 same_elements(layer->weight, table))
            layer->weight = table;
    }
}

/* Two kinds of small layers would lose much in 4 bits, and save next to nothing. The errors of a
 * table, such as that of positions, reach every token, so it keeps 8 bits. Nothing averages out
 * those of a classifier or a router, so it stays in float. */
static void choose_blocks(hn_layer_list layers, size_t block_size)
{
    const double small_table = 0.02, small_head = 0.001; /* as shares of all weights */
    const size_t few_outputs = 16;
    double total = 0;
    for (size_t i = 0; i < layers.count; i++)
        total += layers.items[i]->weight ? (double)layers.items[i]->weight->tensor->count : 0;
    for (size_t i = 0; i < layers.count; i++) {
        hn_weight *w = layers.items[i]->weight;
        if (layers.items[i]->reason)
            continue;
        double count = (double)w->tensor->count;
        if (!w->lookups && w->filters <= few_outputs && count < small_head * total)
            layers.items[i]->reason = "it has few outputs, and too few weights to save anything";
        if (hn_weight_products(w) || w->tensor->dtype != HN_FLOAT || count >= small_table * total)
            w->block_size = block_size;
    }
}

hn_layer_list hn_choose_matrix_layers(const hn_quant_job *job)
{
    hn_layer_list layers = hn_list_matrix_layers(job->arena, job->model, job->recipe->mode);
    for (size_t i = 0; i < layers.count; i++)
        if (!layers.items[i]->reason)
            layers.items[i]->reason = hn_quant_exclusion(job->scope, layers.items[i]->node);
    leave_needed_tables(job->arena, layers);
    tie_copies(job->arena, layers);
    hn_share_weights(job->arena, layers);
    for (size_t i = 0; i < layers.count; i++)
        if (!layers.items[i]->reason && layers.items[i]->kind == HN_LAYER_LOOKUP)
            layers.items[i]->weight->filter_axis = 0; /* Gather takes rows */
    if (job->recipe->mode == HN_QUANT_BLOCKS)
        choose_blocks(layers, (size_t)job->recipe->block_size);
    return layers;
}
