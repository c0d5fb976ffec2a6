/* Turns what a graph does to attention scores into one additive bias.
 *
 * The bias must be right for any mask, also one that hides a whole row, as left padding does. */
#include <math.h>

#include "passes/attention.h"

/* Adding a score to this leaves it as it is, so adding it is the same as selecting it. */
static const double absorbing = -1e15;
/* Beside any score this leaves no weight, though a row that has nothing else does show it. */
static const double negligible = -1e4;

/* An operand that met the scores while they had the shape of `stage`, for [batch, heads, ., .]. */
static hn_value *align(hn_patch *p, const hn_attention *a, hn_value *operand, const hn_value *stage,
                       hn_value *query)
{
    int rank = hn_rank(stage);
    if (hn_rank(operand) < 0 || rank < 0 || rank > HN_MAP_RANK)
        return hn_refuse(p, "the rank of its mask '%s' is not known", operand->name);
    if ((rank == 4 && hn_dim_is(hn_dim_at(stage, 1), a->heads)) ||
        (hn_rank(operand) <= 4 && hn_leads_with_ones(operand, 2)))
        return operand;
    hn_let(p, "operand", operand);
    if (rank == 3 && a->heads == 1)
        return hn_emit(p, "Unsqueeze<axes = [1]>(operand)");

    /* Spread it over the leading axes, which can then be regrouped. The first is the scores' count
     * of matrices over the other axes. */
    int64_t others = hn_shape_count((hn_shape){true, rank - 3, stage->type->shape.dims + 1});
    hn_dim matrices = hn_dim_mul(p->dims, a->query.dims[0], hn_dim_const(a->heads));
    if (others < 1 || !hn_dim_same(hn_dim_floor_div(p->dims, matrices, hn_dim_const(others)),
                                   hn_dim_at(stage, 0)))
        return hn_refuse(p, "its mask '%s' is not known to fit the heads", operand->name);
    hn_let(p, "batch", hn_size_of(p, a->query.dims[0], query));
    hn_let_number(p, "heads", (double)a->heads);
    hn_let_number(p, "others", (double)others);
    hn_value *sizes[HN_MAP_RANK] = {hn_emit(p, "batch * heads / others")};
    for (int i = 1; i < rank; i++)
        sizes[i] = hn_size_of(p, i < rank - 2 ? hn_dim_at(stage, i) : hn_dim_const(1), query);
    hn_let(p, "spread_shape", hn_new_concat(p, sizes, (size_t)rank, 0));
    hn_value *spread = hn_emit(p, "Expand(operand, spread_shape)");
    if (!spread)
        return NULL;
    hn_value *four[] = {hn_bound(p, "batch"), hn_new_ints(p, &a->heads, 1),
                        hn_size_of(p, hn_dim_at(spread, -2), spread),
                        hn_size_of(p, hn_dim_at(spread, -1), spread)};
    hn_let(p, "spread", spread);
    hn_let(p, "four_axes", hn_new_concat(p, four, 4, 0));
    return hn_emit(p, "Reshape(spread, four_axes)");
}

static hn_value *in_result_type(hn_patch *p, hn_value *value)
{
    if (!value || value->type->dtype == p->result->type->dtype)
        return value;
    return hn_refuse(p, "its mask is applied in another precision");
}

static bool masks(const hn_node *node)
{
    return HN_OP_AMONG(node->op, HN_OP_Add, HN_OP_Sub, HN_OP_Where, HN_OP_Max);
}

/* The number whose addition does what selecting `fill` does, at step `index`. */
static bool additive_fill(hn_patch *p, const hn_attention *a, int index, const hn_value *fill,
                          double *number)
{
    if (!hn_uniform_number(fill, number))
        return hn_refuse(p, "its masked scores are not set to one constant") != NULL;
    if (*number <= absorbing)
        return true;
    /* If nothing else touches the scores, a hidden row is uniform at any depth. */
    bool alone = *number <= negligible && p->result->type->dtype == HN_FLOAT &&
                 a->steps[index].node->op == HN_OP_Where;
    double later_scale = 1;
    hn_value *operand;
    for (int i = 0; i < a->step_count; i++) {
        alone &= i == index || !masks(a->steps[i].node);
        if (i < index)
            hn_is_scaling(a->steps[i].node, &later_scale, &operand);
    }
    if (!alone || *number * later_scale > negligible / 10)
        return hn_refuse(p, "no added bias does what setting scores to %g does", *number) != NULL;
    *number = absorbing * -absorbing;
    return true;
}

static hn_value *select_fill(hn_patch *p, const hn_attention *a, int index, hn_value *bias,
                             hn_value *query)
{
    hn_score_step step = a->steps[index];
    bool clamps = step.node->op == HN_OP_Max;
    const hn_value *fill = hn_input(step.node, (clamps ? 1 : 3) - step.through);
    double number;
    if (!additive_fill(p, a, index, fill, &number))
        return NULL;
    hn_dtype dtype = p->result->type->dtype;
    hn_let(p, "fill", hn_new_constant(p, hn_tensor_scalar(p->model->arena, dtype, number)));
    if (clamps)
        return bias ? hn_emit(p, "Max(bias, fill)") : NULL;
    if (!bias)
        hn_let_number(p, "bias", 0);
    hn_let(p, "condition", align(p, a, hn_input(step.node, 0), step.node->outputs[0], query));
    return hn_emit(p, step.through == 1 ? "Where(condition, bias, fill)"
                                        : "Where(condition, fill, bias)");
}

/* As nodes, not as arithmetic on constants, which would decline the infinities of a mask. */
static hn_value *apply_step(hn_patch *p, hn_attention *a, int index, hn_value *bias,
                            hn_value *query)
{
    hn_score_step step = a->steps[index];
    double scale = 1;
    hn_value *operand;
    hn_let(p, "bias", bias);
    if (hn_is_scaling(step.node, &scale, &operand)) {
        a->scale *= scale;
        hn_let_number(p, "factor", scale);
        return bias ? hn_emit(p, "Mul(bias, factor)") : NULL;
    }
    if (step.node->op == HN_OP_Where || step.node->op == HN_OP_Max)
        return select_fill(p, a, index, bias, query);
    if (!masks(step.node))
        return bias;
    operand = align(p, a, hn_input(step.node, 1 - step.through), step.node->outputs[0], query);
    hn_let(p, "operand", in_result_type(p, operand));
    if (step.node->op == HN_OP_Sub)
        return hn_emit(p, bias ? "Sub(bias, operand)" : "Neg(operand)");
    return hn_emit(p, bias ? "Add(bias, operand)" : "operand");
}

hn_value *hn_attention_bias(hn_patch *p, hn_attention *a, hn_value *query)
{
    hn_value *bias = NULL;
    for (int i = a->step_count; i-- > 0;)
        bias = apply_step(p, a, i, bias, query);
    return bias;
}

static double largest_of_constant(const hn_tensor *tensor)
{
    bool finite = hn_dtype_is_plain(tensor->dtype) && hn_tensor_is_finite(tensor);
    return finite ? hn_magnitudes_of(tensor).most : INFINITY;
}

/* A bound on the magnitude of the elements. *budget limits the nodes that are looked at. */
static double largest(const hn_value *value, int *budget)
{
    hn_dtype dtype = value->type->dtype;
    const hn_node *node = value->producer;
    if (hn_constant(value))
        return largest_of_constant(hn_constant(value));
    if (dtype == HN_BOOL || hn_dtype_is_integer(dtype))
        return dtype == HN_BOOL ? 1 : ldexp(1, hn_dtype_bits(dtype));
    if (!node || --*budget < 0 || !hn_dtype_is_real(dtype))
        return INFINITY;
    double bound = INFINITY;
    if (hn_op_has(node->op, HN_TRAIT_RESHAPE) ||
        HN_OP_AMONG(node->op, HN_OP_Cast, HN_OP_Expand, HN_OP_Slice, HN_OP_Gather, HN_OP_Transpose,
                    HN_OP_Neg, HN_OP_Trilu, HN_OP_Tile))
        bound = largest(hn_input(node, 0), budget);
    else if (node->op == HN_OP_Where)
        bound = fmax(largest(hn_input(node, 1), budget), largest(hn_input(node, 2), budget));
    else if (node->op == HN_OP_Add || node->op == HN_OP_Sub)
        bound = largest(hn_input(node, 0), budget) + largest(hn_input(node, 1), budget);
    else if (node->op == HN_OP_Mul)
        bound = largest(hn_input(node, 0), budget) * largest(hn_input(node, 1), budget);
    else if (node->op == HN_OP_ConstantOfShape)
        bound =
            hn_attr_tensor(node, "value") ? largest_of_constant(hn_attr_tensor(node, "value")) : 0;
    return bound <= hn_dtype_largest(dtype) ? bound : INFINITY;
}

double hn_magnitude_bound(const hn_value *value)
{
    int budget = 64;
    return largest(value, &budget);
}
