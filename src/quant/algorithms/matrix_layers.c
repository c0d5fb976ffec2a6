#include "quant/algorithms/matrix_layers.h"

#include "ops/traits.h"
#include "quant/emit/nodes.h"
#include "quant/floats.h"

/* Below this width a row's scale outweighs what narrowing it saves. */
enum { NARROWEST_TABLE = 16 };

typedef struct finder {
    hn_arena *arena;
    hn_quant_mode mode;
    hn_map weights; /* by value and orientation */
    hn_map tables;  /* by fingerprint */
} finder;

static const char *coverage(hn_quant_mode mode)
{
    return mode == HN_QUANT_DYNAMIC
               ? "dynamic quantization covers MatMul, Gemm, Gather and Attention"
               : "int4 covers MatMul, Gemm and Gather";
}

hone_status hn_check_layer_types(hn_strings op_types, hn_quant_mode mode, hone_error *err)
{
    for (size_t i = 0; i < op_types.count; i++) {
        const char *name = op_types.items[i];
        if (!hn_streq_nocase(name, "MatMul") && !hn_streq_nocase(name, "Gemm") &&
            !hn_streq_nocase(name, "Gather") &&
            !(mode == HN_QUANT_DYNAMIC && hn_streq_nocase(name, "Attention")))
            return hn_fail(err, HONE_ERROR_ARGUMENT, "--op-types: %s, not '%s'", coverage(mode),
                           name);
    }
    return HONE_OK;
}

static hn_layer_kind kind_of(const hn_node *node, hn_quant_mode mode)
{
    if (node->op == HN_OP_MatMul || node->op == HN_OP_Gemm)
        return HN_LAYER_PRODUCT;
    if (node->op == HN_OP_MS_Attention && mode == HN_QUANT_DYNAMIC)
        return HN_LAYER_ATTENTION;
    bool looks_up = node->op == HN_OP_Gather && hn_quant_has_weights(node);
    return looks_up ? HN_LAYER_LOOKUP : HN_LAYER_OTHER;
}

/* The matrix that the node swaps the axes of, or NULL. Accepts NULL. */
static hn_value *matrix_turned_by(const hn_node *node)
{
    if (!node || node->op != HN_OP_Transpose)
        return NULL;
    const hn_tensor *tensor = hn_constant(hn_input(node, 0));
    hn_ints perm = hn_attr_ints(node, "perm");
    bool swaps = tensor && tensor->rank == 2 && (perm.count == 0 || perm.items[0] == 1);
    return swaps ? hn_input(node, 0) : NULL;
}

static const char *weight_obstacle(const finder *f, const hn_layer *layer, const hn_value *value)
{
    const hn_tensor *w = hn_constant(value);
    if (!w && value->initializer)
        return "its weight is a graph input too, which a caller may override";
    if (!w && hn_made_by(value, HN_OP_DequantizeLinear))
        return "quantized already";
    if (!w)
        return hn_constant(layer->x) ? "its weight is on the left" : "it has no constant weight";
    if (w->dtype != HN_FLOAT && !(w->dtype == HN_FLOAT16 && f->mode == HN_QUANT_INT4))
        return "its weight is not float32";
    return w->rank == 2 && w->count > 0 ? NULL : "its weight is not a matrix";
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

static const char *lookup_obstacle(const hn_node *node, hn_matrix table)
{
    int64_t axis = hn_attr_int(node, "axis");
    if ((axis != 0 && axis != -2) || !table.transposed)
        return "it does not look up rows";
    if (table.depth < NARROWEST_TABLE)
        return "its rows are too short to gain from a scale each";
    if (holds_scales(hn_input(node, 0)))
        return "quantized already";
    if (holds_rotations(node, table.tensor))
        return "its table holds rotations, which must be exact";
    return holds_codes(node, table.tensor) ? "its table holds indices or a mask" : NULL;
}

static float weight_at(hn_matrix m, size_t input, size_t output)
{
    return hn_float_at(m.tensor->data,
                       m.transposed ? output * m.depth + input : input * m.width + output);
}

/* The same for a float32 matrix and its transposed copy. */
static uint64_t fingerprint(hn_matrix m)
{
    enum { SAMPLES = 16 };
    uint64_t samples[SAMPLES];
    for (size_t i = 0; i < SAMPLES; i++)
        samples[i] = hn_bits_of(weight_at(m, i * m.depth / SAMPLES, i * m.width / SAMPLES));
    return hn_hash(samples, sizeof samples, m.depth * 31 + m.width);
}

static bool is_transposed_copy(hn_matrix copy, hn_matrix table)
{
    enum { STRIP = 64 };
    bool same = copy.depth == table.depth && copy.width == table.width;
    for (size_t first = 0; same && first < copy.width; first += STRIP) {
        size_t end = first + STRIP < copy.width ? first + STRIP : copy.width;
        uint32_t differences = 0;
        for (size_t k = 0; k < copy.depth; k++)
            for (size_t n = first; n < end; n++)
                differences |= hn_bits_of(hn_float_at(copy.tensor->data, k * copy.width + n)) ^
                               hn_bits_of(hn_float_at(table.tensor->data, n * copy.depth + k));
        same = !differences;
    }
    return same;
}

static hn_weight *weight_of(finder *f, hn_value *value, bool transposed)
{
    const uintptr_t key[] = {(uintptr_t)value, transposed};
    void **slot = hn_map_slot(&f->weights, HN_KEY(key));
    if (!*slot) {
        hn_weight weight = {.value = value, .matrix = hn_matrix_of(hn_constant(value), transposed)};
        *slot = HN_COPY(f->arena, hn_weight, &weight, 1);
    }
    return *slot;
}

static const char *describe(finder *f, hn_layer *layer)
{
    const hn_node *node = layer->node;
    bool looks_up = layer->kind == HN_LAYER_LOOKUP, transposed = looks_up;
    hn_value *w = hn_input(node, !looks_up);
    layer->x = hn_input(node, looks_up);
    if (node->op == HN_OP_Gemm) {
        layer->transpose_x = hn_attr_int(node, "transA") != 0;
        transposed = hn_attr_int(node, "transB") != 0;
        layer->alpha = hn_attr_float(node, "alpha");
        layer->beta = hn_attr_float(node, "beta");
        layer->c = layer->beta != 0 ? hn_input(node, 2) : NULL;
    }
    if (matrix_turned_by(w->producer)) {
        w = matrix_turned_by(w->producer);
        transposed = !transposed;
    }
    const char *obstacle = weight_obstacle(f, layer, w);
    if (obstacle)
        return obstacle;
    layer->weight = weight_of(f, w, transposed);
    if (looks_up)
        return lookup_obstacle(node, layer->weight->matrix);
    return layer->kind == HN_LAYER_ATTENTION ? attention_obstacle(node) : NULL;
}

static void list_layers(finder *f, const hn_graph *graph, hn_layers *layers)
{
    HN_EACH_NODE_DEEP (node, graph) {
        hn_layer layer = {.kind = kind_of(node, f->mode), .node = node, .alpha = 1, .beta = 1};
        if (!layer.kind && (!hn_quant_has_weights(node) || matrix_turned_by(node)))
            continue;
        layer.reason = !layer.kind       ? coverage(f->mode)
                       : graph->function ? "it is inside a local function"
                                         : describe(f, &layer);
        HN_PUSH(f->arena, *layers, layer);
    }
}

/* Exporters store the projection that is tied to a table as a transposed copy. */
static void tie_copies(finder *f, hn_layers layers)
{
    for (size_t i = 0; i < layers.count; i++) {
        hn_layer *layer = &layers.items[i];
        if (layer->reason || layer->weight->matrix.tensor->dtype != HN_FLOAT)
            continue;
        hn_weight *own = layer->weight;
        uint64_t key = fingerprint(own->matrix);
        hn_weight *table = hn_map_get(&f->tables, HN_KEY(key));
        if (layer->kind == HN_LAYER_LOOKUP && !table)
            *hn_map_slot(&f->tables, HN_KEY(key)) = own;
        else if (table && !own->matrix.transposed &&
                 hn_graph_within(layer->node->graph, table->value->graph) &&
                 is_transposed_copy(own->matrix, table->matrix))
            layer->weight = table;
    }
}

/* A lookup gains nothing but size, so it stays unless its table leaves the model. */
static void spare_tables_that_stay(finder *f, hn_layers layers)
{
    hn_map leaving = {.arena = f->arena}, verdicts = {.arena = f->arena};
    for (size_t i = 0; i < layers.count; i++)
        if (!layers.items[i].reason)
            *hn_map_slot(&leaving, HN_KEY(layers.items[i].node)) = &layers.items[i];
    for (size_t i = 0; i < layers.count; i++) {
        hn_layer *layer = &layers.items[i];
        if (layer->reason || layer->kind != HN_LAYER_LOOKUP)
            continue;
        hn_layer *judged = hn_map_get(&verdicts, HN_KEY(layer->weight));
        *hn_map_slot(&verdicts, HN_KEY(layer->weight)) = layer;
        bool stays = judged && judged->reason;
        for (hn_use *use = judged ? NULL : layer->weight->value->uses; use; use = use->next) {
            if (!matrix_turned_by(use->node)) {
                stays |= !hn_map_get(&leaving, HN_KEY(use->node));
                continue;
            }
            HN_EACH_USE (further, hn_output(use->node, 0))
                stays |= !hn_map_get(&leaving, HN_KEY(further->node));
        }
        if (stays)
            layer->reason = "another node needs its table in float";
    }
}

static finder finder_new(hn_arena *arena, hn_quant_mode mode)
{
    return (finder){arena, mode, {.arena = arena}, {.arena = arena}};
}

hn_layers hn_find_layers(hn_arena *arena, const hn_model *model, const hn_quant_scope *scope,
                         hn_quant_mode mode)
{
    finder f = finder_new(arena, mode);
    hn_layers layers = {0};
    list_layers(&f, model->graph, &layers);
    for (size_t i = 0; i < model->functions.count; i++)
        list_layers(&f, model->functions.items[i]->body, &layers);
    for (size_t i = 0; i < layers.count; i++)
        if (!layers.items[i].reason)
            layers.items[i].reason = hn_quant_exclusion(scope, layers.items[i].node);
    spare_tables_that_stay(&f, layers);
    tie_copies(&f, layers);
    for (size_t i = 0; i < layers.count; i++) {
        const hn_layer *layer = &layers.items[i];
        if (!layer->reason)
            ++*(layer->kind == HN_LAYER_LOOKUP ? &layer->weight->lookups
                                               : &layer->weight->products);
    }
    return layers;
}

hn_watches hn_product_watches(hn_arena *arena, const hn_model *model)
{
    finder f = finder_new(arena, HN_QUANT_DYNAMIC);
    hn_layers layers = {0};
    hn_watches watches = {0};
    list_layers(&f, model->graph, &layers);
    for (size_t i = 0; i < layers.count; i++) {
        const hn_layer *layer = &layers.items[i];
        if (!layer->reason && layer->kind != HN_LAYER_LOOKUP && !layer->transpose_x)
            HN_PUSH(arena, watches, (hn_watch){layer->x->name, .channels = true, .axis = -1});
    }
    return watches;
}

hn_value *hn_layer_input(const hn_layer *layer)
{
    if (!layer->transpose_x)
        return layer->x;
    return hn_splice_before(layer->node, "input", HN_OP_Transpose, layer->x, NULL);
}

const hn_tensor *hn_tensor_times(hn_arena *arena, const hn_tensor *tensor, float factor)
{
    hn_tensor *result = hn_tensor_new(arena, tensor->dtype, tensor->rank, tensor->dims);
    for (size_t i = 0; i < tensor->count; i++)
        hn_tensor_set_double(result, i, hn_tensor_double(tensor, i) * factor);
    return result;
}

hn_value *hn_layer_bias(const hn_layer *layer)
{
    hn_value *c = layer->c;
    if (!c || layer->beta == 1)
        return c;
    hn_arena *arena = c->graph->model->arena;
    if (hn_constant(c))
        return hn_splice_constant(c, "scaled", hn_tensor_times(arena, hn_constant(c), layer->beta));
    const hn_tensor *beta =
        hn_tensor_scalar(arena, layer->weight->matrix.tensor->dtype, layer->beta);
    return hn_splice_before(layer->node, "bias", HN_OP_Mul, c, hn_splice_constant(c, "beta", beta));
}
