/* The limits that each provider's document states in words. ops/support.h names the documents. */
#include "analysis/limits.h"
#include "runtime/catalog.h"

#define REDUCTIONS                                                                              \
    "ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd " \
    "ReduceSum ReduceSumSquare"

/* Found by loading: the kernels refuse it as they are made. */
static const hn_limit cpu[] = {{"RNN GRU LSTM", HN_LIMIT_INTS, .names = "layout"}};

enum { QNN_DOCUMENTED = 3 };

static const hn_limit qnn[] = {
    {.kind = HN_LIMIT_FIXED_SHAPES},
    {"LpNormalization", HN_LIMIT_INTS, .names = "p", .low = 2, .high = 2},
    {"ConvInteger MatMulInteger", HN_LIMIT_FED_BY, .words = "DynamicQuantizeLinear"},
    /* The document leaves types open. These are as version 2.7.0 places them on the NPU. */
    {.kind = HN_LIMIT_NO_TYPES, .words = "string"},
    {"Neg Sign ReduceMean Pow MatMul", HN_LIMIT_TYPES, .words = "float float16 double"},
    {"Transpose", HN_LIMIT_NO_TYPES, .words = "int64"},
    {"Abs Relu Transpose Identity ReduceMax ArgMax Add Sub Mul Div Max Equal Less Concat",
     HN_LIMIT_NO_TYPES, .words = "int8 uint8"},
    {"RotaryEmbedding", HN_LIMIT_RANK, .low = 4, .high = 4, .unsure = true},
    {.kind = HN_LIMIT_NO_TYPES, .words = "double bfloat16 uint32 uint64", .unsure = true},
};

static const hn_limit tensorrt[] = {
    {"AveragePool MaxPool", HN_LIMIT_RANK, .low = 4, .high = 5},
    {"AveragePool MaxPool LpPool", HN_LIMIT_INTS, .names = "dilations", .low = 1, .high = 1},
    {"MaxPool LayerNormalization", .kind = HN_LIMIT_ONE_OUTPUT},
    {"CumSum", HN_LIMIT_CONSTANT, .names = "axis"},
    {"DeformConv", HN_LIMIT_RANK, .low = 3, .high = 4},
    {"QuantizeLinear DequantizeLinear", HN_LIMIT_ZERO, .names = "x_zero_point y_zero_point"},
    {"Dropout", HN_LIMIT_CONSTANT, .names = "training_mode"},
    {"Dropout", HN_LIMIT_ZERO, .names = "training_mode"},
    {"EyeLike", .kind = HN_LIMIT_FIXED_INPUT},
    {"GridSample", HN_LIMIT_RANK, .low = 4, .high = 4},
    {"LSTM", HN_LIMIT_INTS, .names = "input_forget layout"},
    {"OneHot", HN_LIMIT_CONSTANT, .names = "depth"},
    {"Pad Slice Squeeze Unsqueeze " REDUCTIONS, HN_LIMIT_CONSTANT, .names = "axes"},
    {"Resize", HN_LIMIT_WORDS, .names = "coordinate_transformation_mode",
     .words = "half_pixel pytorch_half_pixel tf_half_pixel_for_nn asymmetric align_corners"},
    {"Resize", HN_LIMIT_WORDS, .names = "mode", .words = "nearest linear"},
    {"ScatterND", HN_LIMIT_WORDS, .names = "reduction", .words = "none"},
    {"TopK", HN_LIMIT_INTS, .names = "sorted", .low = 1, .high = 1},
};

static const hn_limit coreml[] = {
    {"AveragePool MaxPool GlobalAveragePool GlobalMaxPool GridSample", HN_LIMIT_RANK, .low = 4,
     .high = 4},
    {"Conv", HN_LIMIT_RANK, .low = 3, .high = 4},
    {"Conv Gemm", HN_LIMIT_CONSTANT, .names = "B"},
    {"ConvTranspose", HN_LIMIT_CONSTANT, .names = "W B"},
    {"ConvTranspose", HN_LIMIT_WORDS, .names = "auto_pad", .words = "NOTSET VALID"},
    {"ConvTranspose", HN_LIMIT_ABSENT, .names = "output_shape"},
    {"ConvTranspose", HN_LIMIT_INTS, .names = "output_padding"},
    {"Pow", HN_LIMIT_TYPES, .words = "float"},
    {"Slice", HN_LIMIT_CONSTANT, .names = "starts ends axes steps"},
    {"Split", HN_LIMIT_CONSTANT, .names = "split"},
};

static const hn_limit migraphx[] = {
    {"ConstantOfShape DynamicQuantizeLinear Expand MatMulInteger OneHot Reshape Split Tile",
     .kind = HN_LIMIT_FIXED_SHAPES},
    {"ConvTranspose", HN_LIMIT_WORDS, .names = "auto_pad", .words = "NOTSET"},
    {"GridSample", HN_LIMIT_RANK, .low = 4, .high = 4},
    {"MaxPool", .kind = HN_LIMIT_ONE_OUTPUT},
    {"MaxPool Reshape Resize", HN_LIMIT_INTS,
     .names = "storage_order allowzero exclude_outside antialias"},
    {"Pad", HN_LIMIT_WORDS, .names = "mode", .words = "constant reflect"},
    {"Resize", HN_LIMIT_WORDS, .names = "mode", .words = "nearest linear"},
    {"Resize", HN_LIMIT_WORDS, .names = "coordinate_transformation_mode",
     .words = "half_pixel pytorch_half_pixel tf_half_pixel_for_nn asymmetric align_corners"},
    {"Pad", HN_LIMIT_CONSTANT, .names = "pads"},
    {"ReverseSequence Slice Squeeze Unsqueeze TopK Trilu", HN_LIMIT_CONSTANT,
     .names = "sequence_lens starts ends axes steps K k"},
    {"Unique", HN_LIMIT_INTS, .names = "axis"},
};

hn_limits hn_limits_of(hn_provider provider)
{
    if (hn_is_cpu_provider(provider.name))
        return (hn_limits){cpu, .count = HN_COUNT(cpu)};
    if (hn_streq(provider.name, "QNNExecutionProvider")) {
        bool on_npu = hn_is_any_device(provider.device) || hn_streq(provider.device, "npu");
        return (hn_limits){
            qnn, on_npu ? HN_COUNT(qnn) : QNN_DOCUMENTED, .fuses_gelu = true, .groups_qdq = true,
            .leaves_boundary_qdq = !hn_strings_has(provider.settings, HN_KEEP_BOUNDARY_QDQ)};
    }
    if (hn_streq(provider.name, "TensorrtExecutionProvider"))
        return (hn_limits){tensorrt, .count = HN_COUNT(tensorrt)};
    if (hn_streq(provider.name, "MIGraphXExecutionProvider"))
        return (hn_limits){migraphx, .count = HN_COUNT(migraphx)};
    if (hn_streq(provider.name, "CoreMLExecutionProvider"))
        return (hn_limits){coreml, .count = HN_COUNT(coreml)};
    return (hn_limits){.groups_qdq = hn_streq(provider.name, "VitisAIExecutionProvider")};
}
