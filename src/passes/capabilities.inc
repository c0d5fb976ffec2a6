/* Every capability, in the order in which they are listed: its constant, then its
 * hn_capability_info. */
CAPABILITY(HN_CAP_DEAD_CODE_ELIMINATION, "dead_code_elimination",
           "Remove nodes and weights that no output needs", .level = HN_LEVEL_BASIC)
CAPABILITY(HN_CAP_IDENTITY_ELIMINATION, "identity_elimination",
           "Remove Identity, idle Dropout and other no-ops", .level = HN_LEVEL_BASIC)
CAPABILITY(HN_CAP_COMMON_SUBEXPRESSION_ELIMINATION, "common_subexpression_elimination",
           "Merge nodes that compute the same", .level = HN_LEVEL_BASIC)
CAPABILITY(HN_CAP_DUPLICATE_INITIALIZER_ELIMINATION, "duplicate_initializer_elimination",
           "Store equal weights once", .level = HN_LEVEL_BASIC)
CAPABILITY(HN_CAP_CONSTANT_FOLDING, "constant_folding",
           "Compute what is constant, unless the file grows", .level = HN_LEVEL_BASIC)
CAPABILITY(HN_CAP_SHAPE_FOLDING, "shape_folding",
           "Resolve shape arithmetic, under dynamic axes too", .level = HN_LEVEL_BASIC)
CAPABILITY(HN_CAP_FUNCTION_INLINING, "function_inlining", "Inline local functions",
           .level = HN_LEVEL_BASIC)
CAPABILITY(HN_CAP_BRANCH_INLINING, "branch_inlining", "Inline the taken branch of a constant If",
           .level = HN_LEVEL_BASIC)
CAPABILITY(HN_CAP_SEQUENCE_ELIMINATION, "sequence_elimination",
           "Replace sequences of known length by tensors", .level = HN_LEVEL_BASIC)
CAPABILITY(HN_CAP_ARITHMETIC_SIMPLIFICATION, "arithmetic_simplification",
           "Drop neutral operands; merge constants and clamps", .level = HN_LEVEL_BASIC)
CAPABILITY(HN_CAP_CAST_ELIMINATION, "cast_elimination", "Remove and merge Casts that lose nothing",
           .level = HN_LEVEL_BASIC)
CAPABILITY(HN_CAP_RESHAPE_MERGEDRESHAPE, "reshape_mergedreshape",
           "Remove and merge Reshapes and Flattens", .level = HN_LEVEL_BASIC)
CAPABILITY(HN_CAP_UNSQUEEZE_ELIMINATION, "unsqueeze_elimination",
           "Remove and merge Squeezes and Unsqueezes", .level = HN_LEVEL_BASIC)
CAPABILITY(HN_CAP_SLICE_ELIMINATION, "slice_elimination", "Remove and merge Slices and Gathers",
           .level = HN_LEVEL_BASIC)
CAPABILITY(HN_CAP_EXPAND_ELIMINATION, "expand_elimination",
           "Remove Expands and Tiles that broadcasting covers", .level = HN_LEVEL_BASIC)
CAPABILITY(HN_CAP_CONCAT_SLICE_ELIMINATION, "concat_slice_elimination",
           "Flatten Concats, and see through them", .level = HN_LEVEL_BASIC)
CAPABILITY(HN_CAP_PAD_ELIMINATION, "pad_elimination", "Remove and merge Pads",
           .level = HN_LEVEL_BASIC)
CAPABILITY(HN_CAP_TRANSPOSE_OPTIMIZER, "transpose_optimizer",
           "Merge Transposes; cancel them across elementwise nodes", .level = HN_LEVEL_BASIC)
CAPABILITY(HN_CAP_NOT_WHERE_FUSION, "not_where_fusion",
           "Swap the branches of a Where in place of a Not", .level = HN_LEVEL_BASIC)
CAPABILITY(HN_CAP_DOUBLE_QDQ_PAIRS_REMOVER, "double_qdq_pairs_remover",
           "Remove requantization to the same grid", .level = HN_LEVEL_BASIC)
CAPABILITY(HN_CAP_CONV_BN_FUSION, "conv_bn_fusion", "Fold BatchNormalization into a convolution",
           .level = HN_LEVEL_EXTENDED)
CAPABILITY(HN_CAP_CONV_ADD_FUSION, "conv_add_fusion", "Fold a bias into a convolution",
           .level = HN_LEVEL_EXTENDED)
CAPABILITY(HN_CAP_CONV_MUL_FUSION, "conv_mul_fusion", "Fold a scale into a convolution",
           .level = HN_LEVEL_EXTENDED)
CAPABILITY(HN_CAP_PAD_FUSION, "pad_fusion", "Fold Pad into a convolution or pool",
           .level = HN_LEVEL_EXTENDED)
CAPABILITY(HN_CAP_MATMUL_ADD_FUSION, "matmul_add_fusion",
           "Turn MatMul and Add into Gemm; merge biases", .level = HN_LEVEL_EXTENDED)
CAPABILITY(HN_CAP_MATMUL_BN_FUSION, "matmul_bn_fusion",
           "Fold BatchNormalization into Gemm or MatMul", .level = HN_LEVEL_EXTENDED)
CAPABILITY(HN_CAP_MATMUL_SCALE_FUSION, "matmul_scale_fusion",
           "Fold a scale into the weights of MatMul or Gemm", .level = HN_LEVEL_EXTENDED)
CAPABILITY(HN_CAP_MATMUL_TRANSPOSE_FUSION, "matmul_transpose_fusion", "Fold Transpose into MatMul",
           .level = HN_LEVEL_EXTENDED)
CAPABILITY(HN_CAP_GEMM_TRANSPOSE_FUSION, "gemm_transpose_fusion", "Fold Transpose into Gemm",
           .level = HN_LEVEL_EXTENDED)
CAPABILITY(HN_CAP_GATHER_SLICE_TO_SPLIT_FUSION, "gather_slice_to_split_fusion",
           "Turn Slices or Gathers of one tensor into a Split", .level = HN_LEVEL_EXTENDED)
CAPABILITY(HN_CAP_GELU_FUSION, "gelu_fusion", "Fuse GELU written with Erf",
           .level = HN_LEVEL_EXTENDED, .opset = 20)
CAPABILITY(HN_CAP_FAST_GELU_FUSION, "fast_gelu_fusion", "Fuse GELU written with Tanh",
           .level = HN_LEVEL_EXTENDED, .opset = 20)
CAPABILITY(HN_CAP_QUICK_GELU_FUSION, "quick_gelu_fusion",
           "Fuse x * Sigmoid(a x), which includes SiLU", .level = HN_LEVEL_EXTENDED, .opset = 24)
CAPABILITY(HN_CAP_HARDSWISH_FUSION, "hardswish_fusion", "Fuse HardSwish and HardSigmoid",
           .level = HN_LEVEL_EXTENDED, .opset = 14)
CAPABILITY(HN_CAP_LAYER_NORM_FUSION, "layer_norm_fusion", "Fuse layer normalization",
           .level = HN_LEVEL_EXTENDED, .opset = 17)
CAPABILITY(HN_CAP_FUSE_RMSNORM, "fuse_rmsnorm", "Fuse RMS normalization",
           .level = HN_LEVEL_EXTENDED, .opset = 23)
CAPABILITY(HN_CAP_ROTARY_EMBEDDING_FUSION, "rotary_embedding_fusion",
           "Fuse rotary position embedding", .level = HN_LEVEL_EXTENDED, .opset = 23)
CAPABILITY(HN_CAP_ATTENTION_FUSION, "attention_fusion",
           "Fuse attention: masked, causal, grouped or cached", .level = HN_LEVEL_EXTENDED,
           .opset = 23, .tunable = true)
CAPABILITY(HN_CAP_BIAS_GELU_FUSION, "bias_gelu_fusion", "Fuse a bias into the GELU after it",
           .level = HN_LEVEL_ALL)
CAPABILITY(HN_CAP_SEPARATE_RESIDUALS, "separate_residuals",
           "Keep the runtime from fusing a sum into a norm", .level = HN_LEVEL_ALL, .tunable = true)
CAPABILITY(HN_CAP_UNREAD_ROW_ELIMINATION, "unread_row_elimination",
           "Compute a last layer for the one token that is read", .level = HN_LEVEL_ALL)
CAPABILITY(HN_CAP_OPERATOR_EXPANSION, "operator_expansion",
           "Spell out an operator that the target lacks", .level = HN_LEVEL_BASIC)
CAPABILITY(HN_CAP_MERGED_PROJECTIONS, "merged_projections",
           "Merge the products of one input into a wider one", .level = HN_LEVEL_ALL,
           .use = HN_ON_REQUEST, .tunable = true)
CAPABILITY(HN_CAP_PATCH_CONV_TO_MATMUL, "patch_conv_to_matmul",
           "Embed patches by a MatMul, which quantizes well", .level = HN_LEVEL_ALL,
           .use = HN_ON_REQUEST, .tunable = true)
CAPABILITY(HN_CAP_TRANSPOSED_CONV_TO_CONV, "transposed_conv_to_conv",
           "Enlarge a picture by a Conv and a DepthToSpace", .level = HN_LEVEL_ALL,
           .use = HN_ON_REQUEST)
CAPABILITY(HN_CAP_SPACE_TO_DEPTH_STEM, "space_to_depth_stem",
           "Turn a first convolution's stride into channels", .level = HN_LEVEL_ALL,
           .use = HN_ON_REQUEST, .tunable = true)
CAPABILITY(HN_CAP_SKIP_LAYER_NORM_FUSION, "skip_layer_norm_fusion",
           "Fuse a residual sum into the norm after it", .level = HN_LEVEL_ALL,
           .use = HN_ON_REQUEST, .tunable = true)
CAPABILITY(HN_CAP_BLOCKED_LAYOUT, "blocked_layout",
           "Keep the CPU's blocked layout between convolutions", .level = HN_LEVEL_ALL,
           .use = HN_ON_REQUEST, .tunable = true)
CAPABILITY(HN_CAP_EMBED_LAYER_NORM_FUSION, "embed_layer_norm_fusion",
           "Fuse embedding look-ups and their norm", .level = HN_LEVEL_ALL, .use = HN_ON_REQUEST,
           .tunable = true)
CAPABILITY(HN_CAP_CONV_ACTIVATION_FUSION, "conv_activation_fusion",
           "Fuse an activation into its convolution", .level = HN_LEVEL_ALL, .use = HN_ON_REQUEST)
CAPABILITY(HN_CAP_STATIC_SPLIT_TO_SLICE, "static_split_to_slice",
           "Turn a Split of known sizes into Slices", .level = HN_LEVEL_EXTENDED,
           .use = HN_ON_REQUEST)
CAPABILITY(HN_CAP_EXP_POSITIVE_SCALE_FOLDING, "exp_positive_scale_folding",
           "Fold a scale after Exp into the bias before it", .level = HN_LEVEL_EXTENDED,
           .use = HN_ON_REQUEST)
CAPABILITY(HN_CAP_GELU_APPROXIMATION, "gelu_approximation", "Compute GELU with Tanh",
           .level = HN_LEVEL_EXTENDED, .use = HN_CHANGES_RESULTS, .tunable = true)
CAPABILITY(HN_CAP_GELU_SIGMOID_APPROXIMATION, "gelu_sigmoid_approximation",
           "Compute GELU as x * Sigmoid(1.702 x), within 0.021", .level = HN_LEVEL_EXTENDED,
           .use = HN_CHANGES_RESULTS, .tunable = true)
CAPABILITY(HN_CAP_CLAMP_CONSTANT_VALUES, "clamp_constant_values",
           "Clamp huge mask constants to 1000 either way", .level = HN_LEVEL_EXTENDED,
           .use = HN_CHANGES_RESULTS)
CAPABILITY(HN_CAP_REMOVE_ISNAN_IN_ATTENTION_MASK, "remove_isnan_in_attention_mask",
           "Drop the NaN guard after a Softmax", .level = HN_LEVEL_EXTENDED,
           .use = HN_CHANGES_RESULTS)
CAPABILITY(HN_CAP_USER_RULES, "user_rules", "Apply your own rules; --rule gives them",
           .level = HN_LEVEL_BASIC, .use = HN_ON_REQUEST)
