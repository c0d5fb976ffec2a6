/* The operators of ai.onnx.ml. */
#include "infer/merge.h"

/* The items of all list attributes whose name starts so; a node has one of each such group. */
static int64_t count_items(const hn_node *node, const char *prefix)
{
    size_t count = 0;
    for (int i = 0; i < node->attr_count; i++)
        if (hn_starts_with(node->attrs[i].name, prefix))
            count += node->attrs[i].count;
    return (int64_t)count;
}

/* A vector is a single sample. */
static hn_dim samples(const hn_infer *in)
{
    hn_shape x = hn_input_shape(in, 0);
    if (!x.ranked)
        return hn_open_dim(in, 0, 0);
    return x.rank < 2 ? hn_dim_const(1) : x.dims[0];
}

static hone_status set_table(hn_infer *in, int output, int64_t columns)
{
    hn_dim width = columns > 0 ? hn_dim_const(columns) : hn_open_dim(in, output, 1);
    return hn_set_shape(in, output, HN_SHAPE(samples(in), width));
}

static hone_status infer_classifier(hn_infer *in)
{
    const hn_node *node = in->node;
    int64_t classes = count_items(node, "classlabels_");
    int64_t intercepts = count_items(node, "intercepts");
    bool one_score_each = node->op == HN_OP_ML_TreeEnsembleClassifier || intercepts == classes ||
                          (intercepts == 1 && classes == 2);
    HN_TRY(hn_set_shape(in, 0, HN_SHAPE(samples(in))));
    return set_table(in, 1, one_score_each && classes > 1 ? classes : 0);
}

static hone_status infer_regressor(hn_infer *in)
{
    if (in->node->op == HN_OP_ML_SVMRegressor)
        return set_table(in, 0, 1);
    bool linear = in->node->op == HN_OP_ML_LinearRegressor;
    return set_table(in, 0, hn_attr_int(in->node, linear ? "targets" : "n_targets"));
}

static hone_status infer_feature_vectorizer(hn_infer *in)
{
    hn_ints sizes = hn_attr_ints(in->node, "inputdimensions");
    hn_dim total = hn_dim_const(0);
    for (int i = 0; i < sizes.count; i++)
        total = hn_dim_plus(in->pool, total, sizes.items[i]);
    return set_table(in, 0, hn_dim_is_const(total) ? total.constant : 0);
}

static hone_status infer_dict_vectorizer(hn_infer *in)
{
    int64_t words = count_items(in->node, "string_") + count_items(in->node, "int64_");
    return hn_set_shape(in, 0, HN_SHAPE(hn_dim_const(1), hn_dim_const(words)));
}

/* From a vector, ONNX Runtime makes a matrix of one row, and the standard a vector. */
static hone_status infer_feature_extractor(hn_infer *in)
{
    hn_shape x = hn_input_shape(in, 0), indices = hn_input_shape(in, 1);
    if (x.rank < 2)
        return HONE_OK;
    hn_axes axes = hn_axes_of(x);
    axes.dims[x.rank - 1] = indices.ranked ? hn_dim_product(in->pool, indices.dims, indices.rank)
                                           : hn_open_dim(in, 0, x.rank - 1);
    return hn_set_axes(in, 0, &axes);
}

static hone_status infer_one_hot_encoder(hn_infer *in)
{
    hn_shape x = hn_input_shape(in, 0);
    if (!x.ranked)
        return HONE_OK;
    hn_axes axes = hn_axes_of(x);
    hn_axes_add(&axes, hn_dim_const(count_items(in->node, "cats_")));
    return hn_set_axes(in, 0, &axes);
}

static hone_status infer_zip_map(hn_infer *in)
{
    hn_type score = {HN_TYPE_TENSOR, HN_FLOAT, .shape = HN_SCALAR};
    hn_dtype key = count_items(in->node, "classlabels_strings") ? HN_STRING : HN_INT64;
    hn_set_container(in, 0, HN_TYPE_SEQUENCE, &(hn_type){HN_TYPE_MAP, key, .inner = &score});
    return HONE_OK;
}

hn_infer_rules hn_ml_shapes = {
    [HN_OP_ML_LinearClassifier] = infer_classifier,
    [HN_OP_ML_SVMClassifier] = infer_classifier,
    [HN_OP_ML_TreeEnsembleClassifier] = infer_classifier,
    [HN_OP_ML_LinearRegressor] = infer_regressor,
    [HN_OP_ML_SVMRegressor] = infer_regressor,
    [HN_OP_ML_TreeEnsemble] = infer_regressor,
    [HN_OP_ML_TreeEnsembleRegressor] = infer_regressor,
    [HN_OP_ML_FeatureVectorizer] = infer_feature_vectorizer,
    [HN_OP_ML_DictVectorizer] = infer_dict_vectorizer,
    [HN_OP_ML_ArrayFeatureExtractor] = infer_feature_extractor,
    [HN_OP_ML_OneHotEncoder] = infer_one_hot_encoder,
    [HN_OP_ML_ZipMap] = infer_zip_map,
    [HN_OP_ML_Binarizer] = hn_infer_same_shape,
    [HN_OP_ML_CategoryMapper] = hn_infer_same_shape,
    [HN_OP_ML_Imputer] = hn_infer_same_shape,
    [HN_OP_ML_LabelEncoder] = hn_infer_same_shape,
    [HN_OP_ML_Normalizer] = hn_infer_same_shape,
    [HN_OP_ML_Scaler] = hn_infer_same_shape,
};
