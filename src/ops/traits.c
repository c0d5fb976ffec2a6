#include "ops/traits.h"

static unsigned traits_of(hn_op op)
{
    switch (op) {
    case HN_OP_Abs:
    case HN_OP_Acos:
    case HN_OP_Acosh:
    case HN_OP_Asin:
    case HN_OP_Asinh:
    case HN_OP_Atan:
    case HN_OP_Atanh:
    case HN_OP_BitwiseNot:
    case HN_OP_Cast:
    case HN_OP_Ceil:
    case HN_OP_Celu:
    case HN_OP_Clip:
    case HN_OP_Cos:
    case HN_OP_Cosh:
    case HN_OP_Elu:
    case HN_OP_Erf:
    case HN_OP_Exp:
    case HN_OP_Expm1:
    case HN_OP_Floor:
    case HN_OP_Gelu:
    case HN_OP_HardSigmoid:
    case HN_OP_HardSwish:
    case HN_OP_Identity:
    case HN_OP_IsInf:
    case HN_OP_IsNaN:
    case HN_OP_LeakyRelu:
    case HN_OP_Log:
    case HN_OP_Log1p:
    case HN_OP_Mish:
    case HN_OP_Neg:
    case HN_OP_Not:
    case HN_OP_Reciprocal:
    case HN_OP_Relu:
    case HN_OP_Round:
    case HN_OP_Selu:
    case HN_OP_Shrink:
    case HN_OP_Sigmoid:
    case HN_OP_Sign:
    case HN_OP_Sin:
    case HN_OP_Sinh:
    case HN_OP_Softplus:
    case HN_OP_Softsign:
    case HN_OP_Sqrt:
    case HN_OP_Swish:
    case HN_OP_Tan:
    case HN_OP_Tanh:
    case HN_OP_ThresholdedRelu:
    case HN_OP_MS_Gelu:
    case HN_OP_MS_QuickGelu:
        return HN_TRAIT_UNARY;
    case HN_OP_BitShift:
    case HN_OP_Div:
    case HN_OP_Greater:
    case HN_OP_GreaterOrEqual:
    case HN_OP_Less:
    case HN_OP_LessOrEqual:
    case HN_OP_Mod:
    case HN_OP_Pow:
    case HN_OP_PRelu:
    case HN_OP_Sub:
    case HN_OP_Where:
        return HN_TRAIT_BROADCAST;
    case HN_OP_Add:
    case HN_OP_And:
    case HN_OP_BitwiseAnd:
    case HN_OP_BitwiseOr:
    case HN_OP_BitwiseXor:
    case HN_OP_Equal:
    case HN_OP_Max:
    case HN_OP_Mean:
    case HN_OP_Min:
    case HN_OP_Mul:
    case HN_OP_Or:
    case HN_OP_Sum:
    case HN_OP_Xor:
        return HN_TRAIT_BROADCAST | HN_TRAIT_COMMUTATIVE;
    case HN_OP_Bernoulli:
    case HN_OP_Dropout:
    case HN_OP_Multinomial:
    case HN_OP_RandomNormal:
    case HN_OP_RandomNormalLike:
    case HN_OP_RandomUniform:
    case HN_OP_RandomUniformLike:
    case HN_OP_MS_BiasDropout:
    case HN_OP_MS_BitmaskBiasDropout:
    case HN_OP_MS_BitmaskDropout:
    case HN_OP_MS_Sampling:
        return HN_TRAIT_RANDOM;
    case HN_OP_Flatten:
    case HN_OP_Reshape:
    case HN_OP_Squeeze:
    case HN_OP_Unsqueeze:
        return HN_TRAIT_RESHAPE;
    case HN_OP_ReduceL1:
    case HN_OP_ReduceL2:
    case HN_OP_ReduceLogSum:
    case HN_OP_ReduceLogSumExp:
    case HN_OP_ReduceMax:
    case HN_OP_ReduceMean:
    case HN_OP_ReduceMin:
    case HN_OP_ReduceProd:
    case HN_OP_ReduceSum:
    case HN_OP_ReduceSumSquare:
        return HN_TRAIT_REDUCE;
    case HN_OP_Shape:
    case HN_OP_Size:
        return HN_TRAIT_SHAPE_ONLY;
    default:
        return 0;
    }
}

bool hn_op_has(hn_op op, unsigned traits)
{
    return (traits_of(op) & traits) != 0;
}

bool hn_op_among(hn_op op, const hn_op *list)
{
    while (*list != HN_OP_UNKNOWN && *list != op)
        list++;
    return *list != HN_OP_UNKNOWN;
}
