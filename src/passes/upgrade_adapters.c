#include "passes/upgrade_steps.h"
#include "rewrite/facts.h"

#define REFUSE(step, ...) hn_fail((step)->err, HONE_ERROR_MODEL, __VA_ARGS__)

/* Building */

static hn_arena *arena_of(const hn_step *step)
{
    return step->node->graph->model->arena;
}

static const hn_schema *new_schema(const hn_step *step)
{
    return hn_schema_find(step->node->op, step->opset);
}

static hn_value *new_value(const hn_step *step, hn_graph *graph, const char *role)
{
    const hn_value *output = hn_output(step->node, 0);
    const char *hint = hn_format(arena_of(step), "%s_%s", output ? output->name : "", role);
    return hn_value_new(graph, hn_model_fresh_name(graph->model, hint));
}

/* A node before the step's own; `b` may be NULL. Returns its output. */
static hn_value *emit(const hn_step *step, hn_op op, hn_value *a, hn_value *b)
{
    hn_node *node = hn_node_new(step->node->graph, step->node, op, !!a + !!b, 1);
    for (int i = 0; i < node->input_count; i++)
        hn_node_set_input(node, i, i ? b : a);
    hn_node_set_output(node, 0, new_value(step, node->graph, hn_op_name(op)));
    return node->outputs[0];
}

static hn_value *constant(const hn_step *step, const char *role, const hn_tensor *tensor)
{
    hn_graph *graph = step->node->graph;
    if (graph->function) {
        hn_value *value = emit(step, HN_OP_Constant, NULL, NULL);
        hn_attr_set_tensor(value->producer, "value", tensor);
        return value;
    }
    hn_model_require_ir(graph->model, 4); /* before that, initializers had to be inputs */
    hn_value *value = new_value(step, graph, role);
    hn_value_set_initializer(value, tensor);
    return value;
}

static hn_value *ints(const hn_step *step, const char *role, const int64_t *values, size_t count)
{
    return constant(step, role, hn_tensor_int64s(arena_of(step), values, count));
}

static hn_value *floats(const hn_step *step, const char *role, const float *values, size_t count)
{
    hn_tensor *tensor = hn_tensor_new(arena_of(step), HN_FLOAT, 1, (int64_t[]){(int64_t)count});
    for (size_t i = 0; i < count; i++)
        hn_tensor_set_double(tensor, i, values[i]);
    return constant(step, role, tensor);
}

static hn_value *flattened(const hn_step *step, hn_value *value)
{
    return emit(step, HN_OP_Reshape, value, ints(step, "flat", (int64_t[]){-1}, 1));
}

static void become(hn_node *node, hn_op op)
{
    node->op = op;
    node->op_type = hn_op_name(op);
}

/* The outputs from `count` on must have no use. */
static void keep_outputs(hn_node *node, int count)
{
    for (; node->output_count > count; node->output_count--) {
        hn_value *value = node->outputs[node->output_count - 1];
        hn_node_set_output(node, node->output_count - 1, NULL);
        if (value)
            value->removed = true;
    }
}

static bool is_used(const hn_value *value)
{
    return value && value->uses;
}

/* Has the node work on its input as a matrix, split at `axis`, and restores the shape after it. */
static void work_on_matrix(const hn_step *step, int64_t axis)
{
    hn_node *node = step->node;
    hn_value *x = hn_input(node, 0), *y = hn_output(node, 0);
    hn_value *matrix = emit(step, HN_OP_Flatten, x, NULL);
    hn_attr_set_int(matrix->producer, "axis", axis);
    hn_value *shape = emit(step, HN_OP_Shape, x, NULL);
    hn_node_set_input(node, 0, matrix);
    hn_node_set_output(node, 0, new_value(step, node->graph, "matrix"));

    hn_node *restore = hn_node_new(node->graph, node->next, HN_OP_Reshape, 2, 1);
    hn_node_set_input(restore, 0, node->outputs[0]);
    hn_node_set_input(restore, 1, shape);
    hn_node_set_output(restore, 0, y);
    if (step->final_opset >= 14 && hn_shape_count(x->type->shape) <= 0) /* it may be empty */
        hn_attr_set_int(restore, "allowzero", 1);
}

/* Attributes that went away, or became inputs */

hone_status hn_adapt_nothing(const hn_step *step)
{
    (void)step;
    return HONE_OK;
}

hone_status hn_adapt_dropped_attributes(const hn_step *step)
{
    const hn_schema *old = step->node->schema;
    for (int i = 0; i < old->attr_count; i++)
        if (!hn_schema_attr(new_schema(step), old->attrs[i].name))
            hn_attr_remove(step->node, old->attrs[i].name);
    return HONE_OK;
}

/* Lists that go by the same name as an input. An empty one meant the same as none. */
hone_status hn_adapt_attributes_to_inputs(const hn_step *step)
{
    const hn_schema *schema = new_schema(step);
    for (int i = 0; i < schema->input_count; i++) {
        const char *name = schema->inputs[i].name;
        const hn_attr *attr = hn_attr_find(step->node, name);
        if (!attr || (!attr->count && schema->inputs[i].presence == HN_OPTIONAL))
            continue;
        if (attr->kind == HN_ATTR_INTS || attr->kind == HN_ATTR_FLOATS)
            hn_node_set_input(step->node, i,
                              constant(step, name, hn_attr_as_tensor(arena_of(step), attr)));
    }
    return hn_adapt_dropped_attributes(step);
}

/* Of a node whose output has the type of its input. Unlike shapes, declared element types are never
 * stale in a model that loads. */
static hn_dtype data_type(const hn_node *node)
{
    const hn_value *values[] = {node->inputs[0].value, node->outputs[0]};
    for (size_t i = 0; i < HN_COUNT(values); i++) {
        if (values[i]->type->dtype)
            return values[i]->type->dtype;
        if (values[i]->declared && values[i]->declared->dtype)
            return values[i]->declared->dtype;
    }
    return HN_UNDEFINED;
}

static hone_status float_to_input(const hn_step *step, const char *name, int index)
{
    hn_dtype dtype = data_type(step->node);
    if (!hn_dtype_is_plain(dtype))
        return REFUSE(step, "its attribute '%s' must take the type of '%s', which is not known",
                      name, hn_input(step->node, 0)->name);
    const hn_tensor *scalar =
        hn_tensor_scalar(arena_of(step), dtype, hn_attr_float(step->node, name));
    hn_node_set_input(step->node, index, constant(step, name, scalar));
    return HONE_OK;
}

/* The default bounds were those of float, and are now those of the data's type. */
hone_status hn_adapt_clip(const hn_step *step)
{
    bool wide = data_type(step->node) == HN_DOUBLE;
    if (wide || hn_attr_find(step->node, "min"))
        HN_TRY(float_to_input(step, "min", 1));
    if (wide || hn_attr_find(step->node, "max"))
        HN_TRY(float_to_input(step, "max", 2));
    return hn_adapt_dropped_attributes(step);
}

hone_status hn_adapt_pad(const hn_step *step)
{
    if (hn_attr_float(step->node, "value") != 0)
        HN_TRY(float_to_input(step, "value", 2));
    return hn_adapt_attributes_to_inputs(step);
}

hone_status hn_adapt_top_k(const hn_step *step)
{
    hn_node_set_input(step->node, 1, ints(step, "k", (int64_t[]){hn_attr_int(step->node, "k")}, 1));
    return hn_adapt_dropped_attributes(step);
}

hone_status hn_adapt_dft_axis(const hn_step *step)
{
    hn_tensor *axis = hn_tensor_new(arena_of(step), HN_INT64, 0, NULL);
    hn_tensor_set_int(axis, 0, hn_attr_int(step->node, "axis"));
    hn_node_set_input(step->node, 2, constant(step, "axis", axis));
    return hn_adapt_dropped_attributes(step);
}

hone_status hn_adapt_dropout(const hn_step *step)
{
    hn_node *node = step->node;
    if (step->opset == 7 && !hn_attr_int(node, "is_test"))
        return REFUSE(step, "it is in training mode; export the model for inference");
    if (step->opset > 7) {
        if (is_used(hn_output(node, 1)))
            return REFUSE(step, "its mask is used, and means something else from opset %d on",
                          step->opset);
        keep_outputs(node, 1);
    }
    if (step->opset == 12 && hn_attr_find(node, "ratio")) {
        hn_tensor *ratio = hn_tensor_scalar(arena_of(step), HN_FLOAT, hn_attr_float(node, "ratio"));
        hn_node_set_input(node, 1, constant(step, "ratio", ratio));
    }
    return hn_adapt_dropped_attributes(step);
}

/* Defaults and spellings that changed */

hone_status hn_adapt_concat_axis(const hn_step *step)
{
    hn_attr_set_int(step->node, "axis", hn_attr_int_or(step->node, "axis", 1));
    return HONE_OK;
}

hone_status hn_adapt_selu(const hn_step *step)
{
    hn_attr_set_float(step->node, "alpha", hn_attr_float(step->node, "alpha"));
    hn_attr_set_float(step->node, "gamma", hn_attr_float(step->node, "gamma"));
    return hn_adapt_dropped_attributes(step);
}

hone_status hn_adapt_roi_align(const hn_step *step)
{
    hn_attr_set_string(step->node, "coordinate_transformation_mode", "output_half_pixel");
    return HONE_OK;
}

hone_status hn_adapt_split_count(const hn_step *step)
{
    if (!hn_input(step->node, 1))
        hn_attr_set_int(step->node, "num_outputs", step->node->output_count);
    return HONE_OK;
}

static bool has_mode(const hn_node *node, const char *mode)
{
    return hn_streq(hn_attr_string(node, "mode"), mode);
}

hone_status hn_adapt_grid_sample(const hn_step *step)
{
    if (has_mode(step->node, "bilinear"))
        hn_attr_set_string(step->node, "mode", "linear");
    else if (has_mode(step->node, "bicubic"))
        hn_attr_set_string(step->node, "mode", "cubic");
    return HONE_OK;
}

/* The coefficients were fixed, and the new defaults are only their rounded values. */
hone_status hn_adapt_hamming_window(const hn_step *step)
{
    hn_attr_set_float(step->node, "alpha", 25.0F / 46);
    hn_attr_set_float(step->node, "beta", 21.0F / 46);
    return HONE_OK;
}

hone_status hn_adapt_scatter(const hn_step *step)
{
    become(step->node, HN_OP_ScatterElements);
    return HONE_OK;
}

/* Broadcasting */

/* Lines up the second input with the first from `axis` on, where now the last axes line up. */
static hone_status align_at(const hn_step *step, int64_t axis)
{
    hn_value *b = hn_input(step->node, 1);
    hn_shape of_a = hn_input(step->node, 0)->type->shape, of_b = b->type->shape;
    if (hn_shape_count(of_b) == 1)
        return HONE_OK;
    if (!of_a.ranked || !of_b.ranked)
        return REFUSE(step, "it broadcasts from an axis, and the ranks of its inputs are unknown");
    if (axis < 0 || axis > of_a.rank - of_b.rank)
        return REFUSE(step, "its second input does not fit into the first from that axis on");
    int missing = of_a.rank - of_b.rank - (int)axis;
    if (!missing)
        return HONE_OK;
    int64_t *axes = HN_ARRAY(arena_of(step), int64_t, missing);
    for (int i = 0; i < missing; i++)
        axes[i] = of_b.rank + i;
    hn_value *aligned = emit(step, HN_OP_Unsqueeze, b, NULL);
    hn_attr_set_ints(aligned->producer, "axes", axes, missing);
    hn_node_set_input(step->node, 1, aligned);
    return HONE_OK;
}

hone_status hn_adapt_broadcast(const hn_step *step)
{
    if (hn_attr_int(step->node, "broadcast") && hn_attr_find(step->node, "axis"))
        HN_TRY(align_at(step, hn_attr_int(step->node, "axis")));
    return hn_adapt_dropped_attributes(step);
}

/* A vector of slopes went along the channels. */
hone_status hn_adapt_prelu(const hn_step *step)
{
    hn_shape x = hn_input(step->node, 0)->type->shape, slope = hn_input(step->node, 1)->type->shape;
    if ((slope.ranked && slope.rank != 1) || (x.ranked && x.rank < 2))
        return HONE_OK;
    return align_at(step, 1);
}

hone_status hn_adapt_attention_mask(const hn_step *step)
{
    const hn_value *mask = hn_input(step->node, 3);
    hn_shape shape = mask ? mask->type->shape : (hn_shape){0};
    hn_shape keys = hn_input(step->node, 1)->type->shape;
    bool one_key =
        !hn_input(step->node, 4) && keys.rank >= 2 && hn_dim_is(keys.dims[keys.rank - 2], 1);
    if (shape.rank && hn_dim_is(shape.dims[shape.rank - 1], 1) && !one_key)
        return REFUSE(step, "its mask is broadcast over the keys, and would now be padded instead");
    return HONE_OK;
}

/* Normalization */

/* It normalized over all axes from `axis` on, and now does over that one alone. */
hone_status hn_adapt_softmax(const hn_step *step)
{
    hn_shape x = hn_input(step->node, 0)->type->shape;
    int64_t axis = hn_attr_int(step->node, "axis"), only = axis;
    int wide_axes = axis == -1 ? 1 : 2;
    if (x.ranked && axis >= -x.rank && axis < x.rank) {
        wide_axes = 0;
        for (int64_t i = axis < 0 ? axis + x.rank : axis; i < x.rank; i++)
            if (!hn_dim_is(x.dims[i], 1) && wide_axes++ == 0)
                only = i == x.rank - 1 ? -1 : i;
    }
    if (wide_axes > 1)
        work_on_matrix(step, axis);
    hn_attr_set_int(step->node, "axis", wide_axes > 1 ? -1 : only);
    return HONE_OK;
}

/* With spatial = 0 each position had statistics of its own, as the channels of a matrix have. */
hone_status hn_adapt_batchnorm_spatial(const hn_step *step)
{
    hn_node *node = step->node;
    if (!hn_attr_int(node, "spatial")) {
        if (hn_has_output_from(node, 1))
            return REFUSE(step, "it is in training mode; export the model for inference");
        for (int i = 1; i < node->input_count; i++)
            hn_node_set_input(node, i, flattened(step, hn_input(node, i)));
        work_on_matrix(step, 1);
    }
    return hn_adapt_dropped_attributes(step);
}

/* Training mode was implied by further outputs. */
hone_status hn_adapt_batchnorm_training(const hn_step *step)
{
    hn_node *node = step->node;
    if (is_used(hn_output(node, 3)) || is_used(hn_output(node, 4)))
        return REFUSE(step, "its saved mean or variance is used, and those outputs are gone");
    bool training = hn_has_output_from(node, 1);
    keep_outputs(node, training ? 3 : 1);
    if (!training)
        return HONE_OK;
    hn_attr_set_int(node, "training_mode", 1);
    for (int i = 1; i < 3; i++)
        if (!hn_output(node, i))
            hn_node_set_output(node, i, new_value(step, node->graph, "running"));
    return HONE_OK;
}

static hn_value *channels_per_group(const hn_step *step, int64_t groups)
{
    hn_value *x = hn_input(step->node, 0);
    hn_shape shape = x->type->shape;
    if (shape.rank > 1 && hn_dim_is_const(shape.dims[1]))
        return ints(step, "group_size", (int64_t[]){shape.dims[1].constant / groups}, 1);
    hn_value *channels = emit(step, HN_OP_Shape, x, NULL);
    hn_attr_set_int(channels->producer, "start", 1);
    hn_attr_set_int(channels->producer, "end", 2);
    return emit(step, HN_OP_Div, channels, ints(step, "groups", &groups, 1));
}

/* Scale and bias were per group, and are now per channel. */
hone_status hn_adapt_group_norm(const hn_step *step)
{
    hn_node *node = step->node;
    int64_t groups = hn_attr_int(node, "num_groups");
    if (groups < 1)
        return REFUSE(step, "its num_groups is not positive");
    hn_value *repeats = channels_per_group(step, groups);
    hn_value *upright = ints(step, "column", (int64_t[]){groups, 1}, 2);
    for (int i = 1; i <= 2; i++) {
        hn_value *column = emit(step, HN_OP_Reshape, hn_input(node, i), upright);
        hn_node_set_input(node, i, flattened(step, emit(step, HN_OP_Expand, column, repeats)));
    }
    if (data_type(node) == HN_DOUBLE)
        hn_attr_set_int(node, "stash_type", HN_DOUBLE);
    return HONE_OK;
}

/* Resizing */

hone_status hn_adapt_upsample(const hn_step *step)
{
    hn_node *node = step->node;
    if (has_mode(node, "bilinear"))
        hn_attr_set_string(node, "mode", "linear");
    if (step->opset == 10) {
        become(node, HN_OP_Resize);
        node->mark = step->upsample_mark;
        return HONE_OK;
    }
    const float scales[] = {1, 1, hn_attr_float(node, "height_scale"),
                            hn_attr_float(node, "width_scale")};
    hn_attr_set(node,
                (hn_attr){.name = "scales",
                          .kind = HN_ATTR_FLOATS,
                          .count = HN_COUNT(scales),
                          .floats = HN_COPY(arena_of(step), float, scales, HN_COUNT(scales))});
    return hn_adapt_dropped_attributes(step);
}

static void set_resize(const hn_step *step, hn_node *node, hn_value *scales, const char *rounding)
{
    hn_node_set_input(node, 2, scales);
    hn_attr_set_string(node, "coordinate_transformation_mode", "asymmetric");
    if (rounding)
        hn_attr_set_string(node, "nearest_mode", rounding);
    hn_node_set_input(node, 1, step->final_opset < 13 ? floats(step, "roi", NULL, 0) : NULL);
}

static bool may_scale(const hn_value *scales, bool up)
{
    const hn_tensor *known = hn_constant(scales);
    if (!known || known->dtype != HN_FLOAT)
        return true;
    for (size_t i = 0; i < known->count; i++)
        if (up ? hn_tensor_double(known, i) > 1 : hn_tensor_double(known, i) < 1)
            return true;
    return false;
}

/* The nearest neighbor was rounded down on an axis that grows, and up on one that shrinks. One
 * node now has one rounding, so where both may happen it takes two. */
hone_status hn_adapt_resize_coordinates(const hn_step *step)
{
    hn_node *node = step->node;
    hn_value *scales = hn_input(node, 1);
    if (!has_mode(node, "nearest")) {
        set_resize(step, node, scales, NULL);
    } else if (node->mark == step->upsample_mark || !may_scale(scales, false)) {
        set_resize(step, node, scales, "floor");
    } else if (!may_scale(scales, true)) {
        set_resize(step, node, scales, "ceil");
    } else {
        hn_value *one = floats(step, "one", (float[]){1}, 1);
        hn_value *down = emit(step, HN_OP_Min, scales, one),
                 *up = emit(step, HN_OP_Max, scales, one);
        hn_value *shrunk = emit(step, HN_OP_Resize, hn_input(node, 0), NULL);
        set_resize(step, shrunk->producer, down, "ceil");
        set_resize(step, node, up, "floor");
        hn_node_set_input(node, 0, shrunk);
        hn_node_move_before(shrunk->producer, node); /* after the constants that it reads */
    }
    return HONE_OK;
}

/* Empty tensors stood for omitted inputs, and one way of mapping coordinates is gone. */
hone_status hn_adapt_resize_inputs(const hn_step *step)
{
    hn_node *node = step->node;
    for (int i = 1; i < node->input_count; i++)
        if (hn_input(node, i) && hn_shape_count(hn_input(node, i)->type->shape) == 0)
            hn_node_set_input(node, i, NULL);
    if (!hn_streq(hn_attr_string(node, "coordinate_transformation_mode"), "tf_half_pixel_for_nn"))
        return HONE_OK;
    if (!has_mode(node, "nearest") || !hn_streq(hn_attr_string(node, "nearest_mode"), "floor"))
        return REFUSE(step, "tf_half_pixel_for_nn is gone, and has an equal only for the nearest "
                            "neighbor rounded down");
    hn_attr_set_string(node, "coordinate_transformation_mode", "half_pixel");
    hn_attr_set_string(node, "nearest_mode", "round_prefer_ceil");
    return HONE_OK;
}

/* Scan */

static const hn_type *without_batch(const hn_step *step, const hn_value *value)
{
    if (!value || value->type->kind != HN_TYPE_TENSOR || !value->type->dtype)
        return NULL;
    return hn_tensor_type(arena_of(step), value->type->dtype, (hn_shape){0});
}

/* Every input and output had a batch axis first. An outer Scan now runs over that. */
hone_status hn_adapt_scan(const hn_step *step)
{
    hn_node *outer = step->node;
    if (hn_input(outer, 0))
        return REFUSE(step, "it takes sequence lengths, which Scan no longer does");
    int count = outer->input_count - 1;
    hn_graph *sample = hn_graph_new(outer->graph->model, outer->graph->function, "sample");
    hn_node *inner = hn_node_new(sample, NULL, HN_OP_Scan, count, outer->output_count);
    for (int i = 0; i < count; i++) {
        hn_value *batch = hn_input(outer, i + 1), *value = new_value(step, sample, "input");
        hn_graph_add_input(sample, value, without_batch(step, batch));
        hn_node_set_input(inner, i, value);
        hn_node_set_input(outer, i, batch);
    }
    hn_node_set_input(outer, count, NULL);
    outer->input_count = count;
    for (int i = 0; i < outer->output_count; i++) {
        hn_node_set_output(inner, i, new_value(step, sample, "output"));
        hn_graph_add_output(sample, inner->outputs[i], without_batch(step, outer->outputs[i]));
    }

    hn_attr body = *hn_attr_find(outer, "body"), wrapper = body;
    wrapper.graphs = HN_COPY(arena_of(step), hn_graph *, &sample, 1);
    hn_attr_set(outer, wrapper);
    hn_attr_set(inner, body);
    hn_attr_set_int(inner, "num_scan_inputs", hn_attr_int(outer, "num_scan_inputs"));
    hn_attr_set_int(outer, "num_scan_inputs", count);
    hn_ints directions = hn_attr_ints(outer, "directions");
    if (directions.count)
        hn_attr_set_ints(inner, "scan_input_directions", directions.items, directions.count);
    return hn_adapt_dropped_attributes(step);
}
