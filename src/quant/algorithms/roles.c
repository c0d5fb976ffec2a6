#include "quant/algorithms/roles.h"

#include "ops/traits.h"

hn_role hn_role_of_op(hn_op op)
{
    switch (op) {
    case HN_OP_Conv:
    case HN_OP_Gemm:
    case HN_OP_MatMul:
        return (hn_role){HN_ROLE_LAYER, 1, true};
    case HN_OP_Add:
    case HN_OP_Concat:
    case HN_OP_Mul:
        return (hn_role){HN_ROLE_COMPUTE, HN_ALL_INPUTS, true};
    case HN_OP_AveragePool:
    case HN_OP_GlobalAveragePool:
    case HN_OP_HardSigmoid:
    case HN_OP_HardSwish:
    case HN_OP_LeakyRelu:
    case HN_OP_Sigmoid:
        return (hn_role){HN_ROLE_COMPUTE, 1, true};
    case HN_OP_DepthToSpace:
    case HN_OP_Expand:
    case HN_OP_Flatten:
    case HN_OP_Gather:
    case HN_OP_GatherElements:
    case HN_OP_Identity:
    case HN_OP_MaxPool:
    case HN_OP_Reshape:
    case HN_OP_Resize:
    case HN_OP_Slice:
    case HN_OP_Split:
    case HN_OP_Squeeze:
    case HN_OP_Tile:
    case HN_OP_Transpose:
    case HN_OP_Unsqueeze:
        return (hn_role){HN_ROLE_MOVE, 1, true};
    case HN_OP_Clip:
    case HN_OP_Relu:
        return (hn_role){HN_ROLE_CLAMP, 1, true};
    case HN_OP_ConvTranspose:
    case HN_OP_InstanceNormalization:
    case HN_OP_LayerNormalization:
    case HN_OP_RMSNormalization:
        return (hn_role){HN_ROLE_LAYER, 1, false};
    case HN_OP_Div:
    case HN_OP_Einsum:
    case HN_OP_GridSample:
    case HN_OP_Max:
    case HN_OP_Mean:
    case HN_OP_Min:
    case HN_OP_PRelu:
    case HN_OP_Sub:
    case HN_OP_Sum:
    case HN_OP_Where:
        return (hn_role){HN_ROLE_COMPUTE, HN_ALL_INPUTS, false};
    case HN_OP_BatchNormalization:
    case HN_OP_CumSum:
    case HN_OP_GroupNormalization:
    case HN_OP_LRN:
    case HN_OP_LogSoftmax:
    case HN_OP_LpNormalization:
    case HN_OP_Pad:
    case HN_OP_Pow:
    case HN_OP_Softmax:
        return (hn_role){HN_ROLE_COMPUTE, 1, false};
    case HN_OP_GatherND:
    case HN_OP_GlobalMaxPool:
    case HN_OP_SpaceToDepth:
        return (hn_role){HN_ROLE_MOVE, 1, false};
    /* Their results are whole numbers, or of another type. */
    case HN_OP_BitwiseNot:
    case HN_OP_Cast:
    case HN_OP_Ceil:
    case HN_OP_Floor:
    case HN_OP_IsInf:
    case HN_OP_IsNaN:
    case HN_OP_Not:
    case HN_OP_Round:
    case HN_OP_Sign:
        return (hn_role){HN_ROLE_NONE, 0, false};
    default:
        if (hn_op_has(op, HN_TRAIT_UNARY | HN_TRAIT_REDUCE))
            return (hn_role){HN_ROLE_COMPUTE, 1, false};
        return (hn_role){HN_ROLE_NONE, 0, false};
    }
}

static bool picks_nearest(const hn_node *resize)
{
    return hn_streq(hn_attr_string(resize, "mode"), "nearest") &&
           !hn_streq(hn_attr_string(resize, "coordinate_transformation_mode"),
                     "tf_crop_and_resize");
}

hn_role hn_role_of(const hn_node *node)
{
    hn_role role = hn_role_of_op(node->op);
    if (node->op == HN_OP_Resize && !picks_nearest(node))
        return (hn_role){HN_ROLE_COMPUTE, 1, false};
    if (node->output_count > 1 && node->op != HN_OP_Split)
        return (hn_role){HN_ROLE_NONE, 0, false};
    return role;
}
