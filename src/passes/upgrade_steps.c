#include "passes/upgrade_steps.h"

static hone_status too_old(const hn_step *step)
{
    return hn_fail(step->err, HONE_ERROR_MODEL,
                   "hone does not convert its form from before opset %d; export the model again "
                   "at a newer opset",
                   step->opset);
}

/* Steps that need nothing add types or optional features, or only word the same thing better.
 * Among them are corrections that runtimes apply to every version: the padding of ConvTranspose at
 * 11, the last window of pooling at 22, and infinities cast to float8 at 24. */
static const struct {
    int opset;
    hn_adapter *adapter;
    const char *operators;
} steps[] = {
    {2, too_old, "GlobalLpPool LpPool Pad Split"},
    {3, hn_adapt_nothing, "GRU"},
    {4, hn_adapt_concat_axis, "Concat"},
    {5, hn_adapt_attributes_to_inputs, "Reshape"},

    {6, hn_adapt_dropped_attributes,
     "Abs Add BatchNormalization Ceil Clip Div Dropout Elu Exp Floor Gemm HardSigmoid "
     "InstanceNormalization LeakyRelu Log Max Mean Min Mul Neg PRelu Reciprocal Relu Sigmoid Sqrt "
     "Sub Sum Tanh"},
    {6, hn_adapt_selu, "Selu"},
    {6, too_old, "Cast Tile"},

    {7, hn_adapt_nothing, "AveragePool"},
    {7, hn_adapt_dropped_attributes, "BatchNormalization GRU Gemm LSTM RNN"},
    {7, hn_adapt_broadcast, "Add And Div Equal Greater Less Mul Or Pow Sub Xor"},
    {7, hn_adapt_dropout, "Dropout"},
    {7, hn_adapt_prelu, "PRelu"},
    {7, hn_adapt_upsample, "Upsample"},

    {8, hn_adapt_nothing, "Max MaxPool Mean Min Sum"},

    {9, hn_adapt_nothing, "Cast Constant Flatten Gemm Greater Less MatMul PRelu"},
    {9, hn_adapt_attributes_to_inputs, "Upsample"},
    {9, hn_adapt_batchnorm_spatial, "BatchNormalization"},
    {9, hn_adapt_scan, "Scan"},

    {10, hn_adapt_nothing, "AveragePool MaxPool"},
    {10, hn_adapt_attributes_to_inputs, "Slice"},
    {10, hn_adapt_dropout, "Dropout"},
    {10, hn_adapt_top_k, "TopK"},
    {10, hn_adapt_upsample, "Upsample"},

    {11, hn_adapt_nothing,
     "ArgMax ArgMin AveragePool Compress Concat Constant Conv ConvTranspose DepthToSpace Equal "
     "Flatten Gather Gemm Hardmax If LogSoftmax Loop LpPool MaxPool MaxUnpool NonMaxSuppression "
     "OneHot ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin "
     "ReduceProd ReduceSum ReduceSumSquare Scan Slice Softmax Split Squeeze TopK Unsqueeze"},
    {11, hn_adapt_clip, "Clip"},
    {11, hn_adapt_pad, "Pad"},
    {11, hn_adapt_resize_coordinates, "Resize"},
    {11, hn_adapt_scatter, "Scatter"},

    {12, hn_adapt_nothing,
     "ArgMax ArgMin Clip Constant GatherND Max MaxPool Min Pow ReduceMax ReduceMin"},
    {12, hn_adapt_dropout, "Dropout"},

    {13, hn_adapt_nothing,
     "Abs Add ArgMax ArgMin Cast Ceil Clip Concat Constant DepthToSpace DequantizeLinear Div "
     "Dropout Equal Erf Exp Expand Flatten Floor Gather GatherElements GatherND Gemm Greater "
     "Identity If IsNaN LRN Less Log Loop MatMul Max Mean MeanVarianceNormalization Min Mod Mul "
     "Neg NegativeLogLikelihoodLoss NonZero Pad Pow QuantizeLinear Reciprocal ReduceL1 ReduceL2 "
     "ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd ReduceSumSquare Relu "
     "Reshape ScatterElements ScatterND Shape Sigmoid Sign Size Slice SoftmaxCrossEntropyLoss "
     "SpaceToDepth Sqrt Sub Sum Tanh Tile Transpose"},
    {13, hn_adapt_attributes_to_inputs, "ReduceSum Split Squeeze Unsqueeze"},
    {13, hn_adapt_resize_inputs, "Resize"},
    {13, hn_adapt_softmax, "Hardmax LogSoftmax Softmax"},

    {14, hn_adapt_nothing, "Add CumSum Div GRU Identity LSTM Mul RNN Relu Reshape Sub"},
    {14, hn_adapt_batchnorm_training, "BatchNormalization"},

    {15, hn_adapt_nothing, "BatchNormalization Pow Shape"},

    {16, hn_adapt_nothing,
     "GreaterOrEqual Identity If LeakyRelu LessOrEqual Loop PRelu Scan ScatterElements ScatterND "
     "Where"},
    {16, hn_adapt_roi_align, "RoiAlign"},

    {18, hn_adapt_nothing,
     "LpPool OptionalGetElement OptionalHasElement Pad Resize ScatterElements ScatterND"},
    {18, hn_adapt_attributes_to_inputs,
     "ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd "
     "ReduceSumSquare"},
    {18, hn_adapt_split_count, "Split"},

    {19, hn_adapt_nothing,
     "AveragePool Cast CastLike Constant DequantizeLinear Equal Identity If Loop Pad "
     "QuantizeLinear Reshape Resize Scan Shape Size"},

    {20, hn_adapt_nothing, "ConstantOfShape IsInf IsNaN ReduceMax ReduceMin"},
    {20, hn_adapt_dft_axis, "DFT"},
    {20, hn_adapt_grid_sample, "GridSample"},

    {21, hn_adapt_nothing,
     "Cast CastLike Constant ConstantOfShape DequantizeLinear Flatten Identity If Loop Pad "
     "QLinearMatMul QuantizeLinear Reshape Scan Shape Size Squeeze Transpose Unsqueeze"},
    {21, hn_adapt_group_norm, "GroupNormalization"},

    {22, hn_adapt_nothing,
     "Acos Acosh Asin Asinh Atan Atanh AveragePool Bernoulli Conv ConvTranspose Cos Cosh "
     "DeformConv Det Dropout Elu EyeLike GRU GlobalAveragePool GlobalLpPool GlobalMaxPool "
     "GridSample HardSigmoid HardSwish InstanceNormalization LSTM LpNormalization LpPool MaxPool "
     "MaxRoiPool MaxUnpool Mish Multinomial NegativeLogLikelihoodLoss RNN RandomNormal "
     "RandomNormalLike RandomUniform RandomUniformLike RoiAlign Round Selu Sin Sinh Softplus "
     "Softsign Tan ThresholdedRelu"},

    {23, hn_adapt_nothing,
     "Cast CastLike Constant ConstantOfShape DequantizeLinear Flatten Identity If Loop Pad "
     "QuantizeLinear Reshape Scan Shape Size Squeeze Transpose Unsqueeze"},

    {24, hn_adapt_nothing,
     "Cast CastLike Constant ConstantOfShape DequantizeLinear Flatten Identity If Loop Pad "
     "QuantizeLinear Reshape Scan Shape Size SplitToSequence Squeeze TopK Transpose Unsqueeze"},
    {24, hn_adapt_attention_mask, "Attention"},

    {25, hn_adapt_nothing,
     "Attention Cast CastLike Constant ConstantOfShape DequantizeLinear Flatten Identity If Loop "
     "Pad QuantizeLinear Reshape Scan Shape Size Squeeze Transpose Unsqueeze"},

    {27, hn_adapt_nothing, "Range"},

    {28, hn_adapt_nothing,
     "BitShift Cast Celu Compress DepthToSpace DequantizeLinear Einsum Mod OneHot Optional "
     "OptionalGetElement OptionalHasElement QuantizeLinear ReduceLogSum ReduceLogSumExp "
     "ReverseSequence SpaceToDepth Unique"},

    {29, hn_adapt_nothing,
     "CausalConvWithState GatherND Gemm LinearAttention MeanVarianceNormalization ScatterElements "
     "ScatterND"},
    {29, hn_adapt_hamming_window, "HammingWindow"},
};

hn_adapter *hn_adapter_find(hn_op op, int opset)
{
    for (size_t i = 0; i < HN_COUNT(steps); i++)
        if (steps[i].opset == opset && hn_is_among(steps[i].operators, hn_op_name(op)))
            return steps[i].adapter;
    return NULL;
}
