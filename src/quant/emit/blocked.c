#include "quant/emit/blocked.h"

#include <math.h>

#include "quant/algorithms/outliers.h"
#include "quant/algorithms/smoothing.h"
#include "quant/emit/dynamic.h"
#include "quant/emit/nodes.h"

enum { BITS = 4, LARGEST_CODE = 15 };
enum { UINT4_IR_VERSION = 10 };

/* The runtime quantizes the activations too, block by block, and multiplies integers. */
enum { INT8_ACCURACY = 4 };

/* A table with less than this share of the weights, such as that of positions, keeps 8 bits: its
 * errors reach every token, and narrowing it saves next to nothing. */
#define MINOR_SHARE 0.02

typedef struct packing {
    hn_int4_matrix matrix;
    hn_value *values, *scales, *zero_points;
    hn_value *nibbles; /* the two codes in each of the 256 bytes, once a lookup needs them */
} packing;

typedef struct quantizer {
    hn_arena *arena, *scratch;
    size_t block_size;
} quantizer;

hone_status hn_int4_check_op_types(hn_strings op_types, hone_error *err)
{
    return hn_check_layer_types(op_types, HN_QUANT_INT4, err);
}

/* A weight's error counts by the square of the input that it meets. NULL if that is not known. */
static const float *importance_of(quantizer *q, const hn_weight *weight)
{
    const float *squares = weight->input.mean_squares;
    size_t count = weight->matrix.depth;
    float *importance = HN_ARRAY(q->scratch, float, count), largest = 0;
    for (size_t i = 0; squares && i < count; i++) {
        float gain = weight->gains ? weight->gains[i] : 1;
        importance[i] = squares[i] / (gain * gain);
        largest = fmaxf(largest, importance[i]);
    }
    for (size_t i = 0; largest > 0 && i < count; i++)
        importance[i] /= largest;
    return largest > 0 ? importance : NULL;
}

/* Of MatMulNBits' bytes, whose rows end at a whole byte, the first `columns` codes of each row. */
static const hn_tensor *as_uint4(quantizer *q, const hn_tensor *bytes, size_t columns)
{
    size_t rows = (size_t)bytes->dims[0], stride = bytes->size / rows;
    hn_tensor *codes =
        hn_tensor_new(q->arena, HN_UINT4, 2, (int64_t[]){(int64_t)rows, (int64_t)columns});
    uint8_t *out = hn_tensor_data(codes);
    if (columns == 2 * stride) {
        memcpy(out, bytes->data, bytes->size);
        return codes;
    }
    for (size_t at = 0; at < codes->count; at++) {
        size_t row = at / columns, i = at % columns;
        int code = bytes->data[row * stride + i / 2] >> (i % 2 * BITS) & LARGEST_CODE;
        out[at / 2] |= (uint8_t)(code << (at % 2 * BITS));
    }
    return codes;
}

/* MatMulNBits takes bytes. GatherBlockQuantized takes them with zero points only from ONNX Runtime
 * 1.23 on, so a table that no product reads is of the type uint4. */
static packing *pack(quantizer *q, hn_weight *weight)
{
    if (weight->converted)
        return weight->converted;
    packing *p = weight->converted = HN_NEW(q->scratch, packing);
    size_t blocks = (weight->matrix.depth + q->block_size - 1) / q->block_size;
    hn_int4_request request = {q->block_size, blocks,
                               weight->products ? importance_of(q, weight) : NULL, weight->gains};
    p->matrix = hn_matrix_to_int4(q->arena, weight->matrix, request);
    if (p->matrix.problem)
        return p;
    hn_int4_matrix stored = p->matrix;
    if (!weight->products) {
        stored.values = as_uint4(q, stored.values, blocks * q->block_size);
        stored.zero_points = as_uint4(q, stored.zero_points, blocks);
        hn_model_require_ir(weight->value->graph->model, UINT4_IR_VERSION);
    }
    p->values = hn_splice_constant(weight->value, "quantized", stored.values);
    p->scales = hn_splice_constant(weight->value, "scale", stored.scales);
    p->zero_points = hn_splice_constant(weight->value, "zero_point", stored.zero_points);
    return p;
}

static hn_value *int64s(quantizer *q, const hn_value *base, const char *role, const int64_t *items,
                        size_t count)
{
    return hn_splice_constant(base, role, hn_tensor_int64s(q->arena, items, count));
}

static hn_node *packed_node(quantizer *q, const hn_layer *layer, hn_op op, hn_value *const *inputs)
{
    hn_model_import(layer->node->graph->model, HN_DOMAIN_MICROSOFT, 1);
    hn_node *node = hn_splice_before(layer->node, "packed", op, inputs[0], inputs[1])->producer;
    hn_node_set_input(node, 2, inputs[2]);
    hn_node_set_input(node, 3, inputs[3]);
    hn_attr_set_int(node, "block_size", (int64_t)q->block_size);
    return node;
}

static void rewrite_product(quantizer *q, const hn_layer *layer, const packing *p)
{
    hn_matrix matrix = layer->weight->matrix;
    /* ONNX Runtime 1.24 ignores zero points that a subgraph takes from outside. */
    hn_value *zero_points = p->zero_points;
    if (zero_points->graph != layer->node->graph)
        zero_points =
            hn_splice_constant(hn_output(layer->node, 0), "zero_point", p->matrix.zero_points);
    hn_value *const inputs[] = {hn_layer_input(layer), p->values, p->scales, zero_points};
    hn_node *node = packed_node(q, layer, HN_OP_MS_MatMulNBits, inputs);
    hn_attr_set_int(node, "bits", BITS);
    hn_attr_set_int(node, "K", (int64_t)matrix.depth);
    hn_attr_set_int(node, "N", (int64_t)matrix.width);
    hn_attr_set_int(node, "accuracy_level", INT8_ACCURACY);
    hn_value *y = hn_output(node, 0);
    if (layer->alpha != 1) {
        const hn_tensor *alpha = hn_tensor_scalar(q->arena, matrix.tensor->dtype, layer->alpha);
        y = hn_splice_before(layer->node, "scaled", HN_OP_Mul, y,
                             hn_splice_constant(y, "alpha", alpha));
    }
    if (layer->c)
        y = hn_splice_before(layer->node, "biased", HN_OP_Add, y, hn_layer_bias(layer));
    hn_splice_replace(layer->node, node, y);
}

/* The first `count` along a negative axis. */
static hn_value *trimmed(quantizer *q, hn_node *place, hn_value *x, int64_t axis, int64_t count)
{
    hn_value *y = hn_splice_before(place, "trimmed", HN_OP_Slice, x, NULL);
    hn_node_set_input(y->producer, 1, int64s(q, y, "start", (int64_t[]){0}, 1));
    hn_node_set_input(y->producer, 2, int64s(q, y, "end", &count, 1));
    hn_node_set_input(y->producer, 3, int64s(q, y, "axis", &axis, 1));
    return y;
}

/* To the shape `lead`, and then one or two sizes more; `last` is 0 for one. */
static hn_value *reshaped(quantizer *q, hn_node *place, hn_value *x, hn_value *lead, int64_t first,
                          int64_t last)
{
    hn_value *tail = int64s(q, x, "sizes", (int64_t[]){first, last}, last ? 2 : 1);
    hn_value *shape = hn_splice_before(place, "shape", HN_OP_Concat, lead, tail);
    hn_attr_set_int(shape->producer, "axis", 0);
    return hn_splice_before(place, "shaped", HN_OP_Reshape, x, shape);
}

/* The layer's rows of `bytes`, with an axis more for the two codes of each, as floats. */
static hn_value *unpacked_rows(quantizer *q, const hn_layer *layer, packing *p, hn_value *bytes)
{
    if (!p->nibbles) {
        hn_tensor *table =
            hn_tensor_new(q->arena, p->matrix.scales->dtype, 2, (int64_t[]){UINT8_MAX + 1, 2});
        for (size_t i = 0; i < table->count; i++)
            hn_tensor_set_double(table, i, (double)(i / 2 >> (i % 2 * BITS) & LARGEST_CODE));
        p->nibbles = hn_splice_constant(p->values, "codes", table);
    }
    hn_value *rows = hn_splice_before(layer->node, "rows", HN_OP_Gather, bytes, layer->x);
    hn_value *indices = hn_splice_before(layer->node, "bytes", HN_OP_Cast, rows, NULL);
    hn_attr_set_int(indices->producer, "to", HN_INT32);
    return hn_splice_before(layer->node, "codes", HN_OP_Gather, p->nibbles, indices);
}

/* A table that is a product's weight too stays in that form alone, and standard operators unpack
 * the few rows that are looked up. */
static hn_value *look_up_in_bytes(quantizer *q, const hn_layer *layer, packing *p)
{
    hn_node *node = layer->node;
    int64_t blocks = p->matrix.scales->dims[1], size = (int64_t)q->block_size;
    hn_value *lead = hn_splice_before(node, "lead", HN_OP_Shape, layer->x, NULL);
    hn_value *codes = reshaped(q, node, unpacked_rows(q, layer, p, p->values), lead, blocks, size);
    hn_value *zeros =
        reshaped(q, node, unpacked_rows(q, layer, p, p->zero_points), lead, blocks + blocks % 2, 1);
    if (blocks % 2)
        zeros = trimmed(q, node, zeros, -2, blocks);
    hn_value *steps = hn_splice_before(node, "steps", HN_OP_Gather, p->scales, layer->x);
    hn_value *y = hn_splice_before(node, "centered", HN_OP_Sub, codes, zeros);
    y = hn_splice_before(node, "scaled", HN_OP_Mul, y, reshaped(q, node, steps, lead, blocks, 1));
    return reshaped(q, node, y, lead, blocks * size, 0);
}

static hn_value *look_up_in_uint4(quantizer *q, const hn_layer *layer, const packing *p)
{
    hn_value *const inputs[] = {p->values, layer->x, p->scales, p->zero_points};
    hn_node *node = packed_node(q, layer, HN_OP_MS_GatherBlockQuantized, inputs);
    hn_attr_set_int(node, "gather_axis", 0);
    hn_attr_set_int(node, "quantize_axis", 1);
    return hn_output(node, 0);
}

static void rewrite_lookup(quantizer *q, const hn_layer *layer, packing *p)
{
    hn_value *y =
        layer->weight->products ? look_up_in_bytes(q, layer, p) : look_up_in_uint4(q, layer, p);
    hn_node *heir = y->producer;
    size_t depth = layer->weight->matrix.depth;
    if (depth % q->block_size)
        y = trimmed(q, layer->node, y, -1, (int64_t)depth);
    hn_splice_replace(layer->node, heir, hn_undo_smoothing(layer, y));
}

static void quantize_layer(quantizer *q, hn_quant_scope *scope, const hn_layer *layer)
{
    packing *p = layer->reason || !layer->weight ? NULL : pack(q, layer->weight);
    hn_quant_record(scope, layer->node, p ? p->matrix.problem : layer->reason);
    if (!p || p->matrix.problem)
        return;
    if (layer->kind == HN_LAYER_LOOKUP)
        rewrite_lookup(q, layer, p);
    else
        rewrite_product(q, layer, p);
}

static bool is_minor_table(const hn_layer *layer, double all_weights)
{
    if (layer->reason || !layer->weight || layer->weight->products)
        return false;
    const hn_tensor *table = layer->weight->matrix.tensor;
    return table->dtype == HN_FLOAT && (double)table->count < MINOR_SHARE * all_weights;
}

/* A classifier or a router: nothing after it averages its errors out. */
static bool is_minor_head(const hn_layer *layer, double all_weights)
{
    const size_t few_outputs = 16;
    const double share = 0.001;
    return !layer->reason && layer->weight && !layer->weight->lookups &&
           layer->weight->matrix.width <= few_outputs &&
           (double)layer->weight->matrix.tensor->count < share * all_weights;
}

hone_status hn_quantize_int4(hn_model *model, hn_quant_scope *scope, const hn_quant_recipe *recipe,
                             const hn_calibration *calibration, hone_error *err)
{
    HN_TRY(hn_int4_check_block_size(recipe->block_size, err));
    hn_arena *scratch = hn_arena_new();
    quantizer q = {model->arena, scratch, (size_t)recipe->block_size};
    hn_model_require_ir(model, hn_opset_ir_version(HN_INT4_OPSET));
    hn_layers layers = hn_find_layers(scratch, model, scope, HN_QUANT_INT4);
    double all_weights = 0;
    for (size_t i = 0; i < layers.count; i++)
        all_weights +=
            layers.items[i].weight ? (double)layers.items[i].weight->matrix.tensor->count : 0;
    for (size_t i = 0; i < layers.count; i++)
        if (is_minor_head(&layers.items[i], all_weights))
            layers.items[i].reason = "it has few outputs, and too few weights to save anything";
    hn_profile_inputs(scratch, layers, calibration);
    if (recipe->equalization)
        hn_smooth_outliers(scratch, layers, HN_QUANT_INT4);
    for (size_t i = 0; i < layers.count; i++) {
        if (is_minor_table(&layers.items[i], all_weights))
            hn_quantize_lookup_to_int8(scratch, scope, &layers.items[i]);
        else
            quantize_layer(&q, scope, &layers.items[i]);
    }
    hn_arena_free(scratch);
    return HONE_OK;
}
