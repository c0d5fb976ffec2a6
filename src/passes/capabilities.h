/* The named groups of rules that a user can switch on and off. */
#ifndef HN_PASSES_CAPABILITIES_H
#define HN_PASSES_CAPABILITIES_H

#include <stdbool.h>

typedef enum hn_capability {
    HN_CAP_DEAD_CODE_ELIMINATION,
    HN_CAP_IDENTITY_ELIMINATION,
    HN_CAP_COMMON_SUBEXPRESSION_ELIMINATION,
    HN_CAP_DUPLICATE_INITIALIZER_ELIMINATION,
    HN_CAP_CONSTANT_FOLDING,
    HN_CAP_SHAPE_FOLDING,
    HN_CAP_FUNCTION_INLINING,
    HN_CAP_BRANCH_INLINING,
    HN_CAP_SEQUENCE_ELIMINATION,
    HN_CAP_ARITHMETIC_SIMPLIFICATION,
    HN_CAP_CAST_ELIMINATION,
    HN_CAP_RESHAPE_MERGEDRESHAPE,
    HN_CAP_UNSQUEEZE_ELIMINATION,
    HN_CAP_SLICE_ELIMINATION,
    HN_CAP_EXPAND_ELIMINATION,
    HN_CAP_CONCAT_SLICE_ELIMINATION,
    HN_CAP_PAD_ELIMINATION,
    HN_CAP_TRANSPOSE_OPTIMIZER,
    HN_CAP_NOT_WHERE_FUSION,
    HN_CAP_DOUBLE_QDQ_PAIRS_REMOVER,
    HN_CAP_CONV_BN_FUSION,
    HN_CAP_CONV_ADD_FUSION,
    HN_CAP_CONV_MUL_FUSION,
    HN_CAP_PAD_FUSION,
    HN_CAP_MATMUL_ADD_FUSION,
    HN_CAP_MATMUL_BN_FUSION,
    HN_CAP_MATMUL_SCALE_FUSION,
    HN_CAP_MATMUL_TRANSPOSE_FUSION,
    HN_CAP_GEMM_TRANSPOSE_FUSION,
    HN_CAP_GATHER_SLICE_TO_SPLIT_FUSION,
    HN_CAP_GELU_FUSION,
    HN_CAP_FAST_GELU_FUSION,
    HN_CAP_QUICK_GELU_FUSION,
    HN_CAP_HARDSWISH_FUSION,
    HN_CAP_LAYER_NORM_FUSION,
    HN_CAP_FUSE_RMSNORM,
    HN_CAP_ROTARY_EMBEDDING_FUSION,
    HN_CAP_ATTENTION_FUSION,
    HN_CAP_BIAS_GELU_FUSION,
    HN_CAP_SEPARATE_RESIDUALS,
    HN_CAP_UNREAD_ROW_ELIMINATION,
    HN_CAP_OPERATOR_EXPANSION,
    HN_CAP_MERGED_PROJECTIONS,
    HN_CAP_PATCH_CONV_TO_MATMUL,
    HN_CAP_SPACE_TO_DEPTH_STEM,
    HN_CAP_SKIP_LAYER_NORM_FUSION,
    HN_CAP_BLOCKED_LAYOUT,
    HN_CAP_EMBED_LAYER_NORM_FUSION,
    HN_CAP_CONV_ACTIVATION_FUSION,
    HN_CAP_STATIC_SPLIT_TO_SLICE,
    HN_CAP_EXP_POSITIVE_SCALE_FOLDING,
    HN_CAP_GELU_APPROXIMATION,
    HN_CAP_GELU_SIGMOID_APPROXIMATION,
    HN_CAP_CLAMP_CONSTANT_VALUES,
    HN_CAP_REMOVE_ISNAN_IN_ATTENTION_MASK,
    HN_CAP_USER_RULES,
    HN_CAP_COUNT
} hn_capability;

/* In rising order. What HN_LEVEL_ALL adds is a target's own, and needs one. */
typedef enum hn_level { HN_LEVEL_NONE, HN_LEVEL_BASIC, HN_LEVEL_EXTENDED, HN_LEVEL_ALL } hn_level;

typedef enum hn_capability_use {
    HN_BY_LEVEL,
    HN_ON_REQUEST,     /* exact, but not measured to be faster */
    HN_CHANGES_RESULTS /* on request too; verification reports the difference and keeps it */
} hn_capability_use;

typedef struct hn_capability_info {
    const char *name; /* as in a config file; a flag has hyphens for the underscores */
    const char *summary;
    hn_level level;
    hn_capability_use use;
    bool tunable; /* only a measurement tells whether it pays, so a build tries it both ways */
    int opset;    /* the first that has a standard operator for what it fuses, or 0 */
} hn_capability_info;

extern const hn_capability_info hn_capabilities[HN_CAP_COUNT];

/* In any spelling. HN_CAP_COUNT if there is none. */
hn_capability hn_capability_find(const char *name);

#endif
