/* Products of matrices, which as a Gemm take their bias and their Transposes along. */
#include "passes/rules.h"

/* Whether the input is a transposed matrix. If so `name` is bound to the matrix itself. */
static bool see_through_transpose(hn_patch *p, const char *name)
{
    hn_node *transpose = hn_made_by(hn_bound(p, name), HN_OP_Transpose);
    hn_ints perm = transpose ? hn_permutation(p, transpose) : (hn_ints){0};
    if (perm.count != 2 || perm.items[0] != 1)
        return false;
    hn_let(p, name, hn_input(transpose, 0));
    return true;
}

static hn_value *take_transposes(hn_patch *p)
{
    bool flips_a = see_through_transpose(p, "a"), flips_b = see_through_transpose(p, "b");
    if ((!flips_a && !flips_b) || !hn_holds(p, HN_CAN_BE_GEMM("a", "b")))
        return NULL;
    hn_let_number(p, "flip_a", flips_a != (hn_attr_int(p->root, "transA") != 0));
    hn_let_number(p, "flip_b", flips_b != (hn_attr_int(p->root, "transB") != 0));
    if (!hn_bound(p, "bias") && hn_graph_schema(p->root->graph, HN_OP_Gemm)->since < 11)
        hn_let_number(p, "bias", 0); /* it was not optional yet */
    return hn_emit(p, "Gemm<like product, transA = flip_a, transB = flip_b>(a, b, bias)");
}

const hn_rule hn_gemm_rules[] = {
    {.name = "matmul-add",
     .capability = HN_CAP_MATMUL_ADD_FUSION,
     .phase = HN_PHASE_COMBINE,
     .flags = HN_KEEPS_SHAPE,
     .from = "product: (MatMul|Gemm(a, b) | Gemm(a, b, 0)) + #bias"
             " | Add(product: (MatMul|Gemm(a, b) | Gemm(a, b, 0)), bias)",
     .when = HN_CAN_BE_GEMM("a", "b") " && (shape(product) == shape(root) || "
                                      "refuse('the sum may be larger than the product'))",
     .to = "Gemm<like product, beta = 1>(a, b, bias)"},
    {.name = "transpose-gemm",
     .capability = HN_CAP_GEMM_TRANSPOSE_FUSION,
     .phase = HN_PHASE_COMBINE,
     .flags = HN_KEEPS_SHAPE,
     .from = "product: Gemm(a, b, bias?)",
     .build = take_transposes},
    {.name = "transpose-matmul",
     .capability = HN_CAP_MATMUL_TRANSPOSE_FUSION,
     .phase = HN_PHASE_COMBINE,
     .flags = HN_KEEPS_SHAPE,
     .from = "product: MatMul(a, b)",
     .build = take_transposes},
    {0},
};
