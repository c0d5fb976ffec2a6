/* The element types of outputs: from the schema's type variables, and for some operators from
 * their attributes. */
#include "infer/rule.h"

static hn_dtype input_dtype(const hn_infer *in, int index)
{
    const hn_type *type = hn_input_type(in, index);
    return type->kind == HN_TYPE_TENSOR ? type->dtype : HN_UNDEFINED;
}

static hn_dtype named_dtype(const hn_infer *in, const char *name, hn_dtype fallback)
{
    int64_t number = hn_attr_int(in->node, name);
    if (number == 0)
        return fallback;
    return number > 0 && number < HN_DTYPE_COUNT ? (hn_dtype)number : HN_UNDEFINED;
}

/* The type of the one attribute with items whose name starts so. */
static hn_dtype dtype_of_attrs(const hn_infer *in, const char *prefix)
{
    const hn_attr *found = NULL;
    for (int i = 0; i < in->node->attr_count; i++) {
        const hn_attr *attr = &in->node->attrs[i];
        if (!hn_starts_with(attr->name, prefix) || attr->count == 0)
            continue;
        if (found)
            return HN_UNDEFINED;
        found = attr;
    }
    return hn_attr_dtype(found);
}

static hn_dtype schema_dtype(const hn_infer *in, int output)
{
    const hn_schema *schema = in->node->schema;
    const hn_parameter *parameter = hn_schema_output(schema, output);
    for (int i = 0; parameter->variable >= 0 && i < schema->input_count; i++) {
        if (schema->inputs[i].variable != parameter->variable)
            continue;
        /* Looking at all of a long list for each of many outputs would be quadratic. */
        bool many = schema->inputs[i].presence == HN_VARIADIC;
        hn_dtype dtype = input_dtype(in, i);
        if (dtype || (many && (dtype = input_dtype(in, i + 1))))
            return dtype;
    }
    uint64_t allowed = parameter->tensors;
    if (parameter->containers || allowed == 0 || (allowed & (allowed - 1)))
        return HN_UNDEFINED;
    int dtype = 0;
    while (allowed >>= 1)
        dtype++;
    return (hn_dtype)dtype;
}

static hn_dtype label_dtype(const hn_infer *in)
{
    hn_dtype dtype = input_dtype(in, 0);
    if (in->node->op == HN_OP_ML_LabelEncoder && in->node->schema->since > 1)
        return dtype_of_attrs(in, "values_");
    return dtype == HN_STRING ? HN_INT64 : dtype == HN_INT64 ? HN_STRING : HN_UNDEFINED;
}

static hn_dtype cast_map_dtype(const char *target)
{
    return hn_streq(target, "TO_FLOAT")    ? HN_FLOAT
           : hn_streq(target, "TO_INT64")  ? HN_INT64
           : hn_streq(target, "TO_STRING") ? HN_STRING
                                           : HN_UNDEFINED;
}

static hn_dtype constant_dtype(const hn_node *node)
{
    return node->attr_count == 1 ? hn_attr_dtype(node->attrs) : HN_UNDEFINED;
}

/* HN_UNDEFINED where the schema decides. */
static hn_dtype chosen_dtype(const hn_infer *in, int output)
{
    const hn_node *node = in->node;
    switch (node->op) {
    case HN_OP_Cast:
    case HN_OP_BitCast:
        return named_dtype(in, "to", HN_UNDEFINED);
    case HN_OP_Constant:
        return constant_dtype(node);
    case HN_OP_ConstantOfShape:
        return node->attr_count ? constant_dtype(node) : HN_FLOAT;
    case HN_OP_Bernoulli:
    case HN_OP_EyeLike:
    case HN_OP_RandomNormalLike:
    case HN_OP_RandomUniformLike:
        return named_dtype(in, "dtype", input_dtype(in, 0));
    case HN_OP_Multinomial:
    case HN_OP_RandomNormal:
    case HN_OP_RandomUniform:
        return named_dtype(in, "dtype", HN_UNDEFINED);
    case HN_OP_BlackmanWindow:
    case HN_OP_HammingWindow:
    case HN_OP_HannWindow:
    case HN_OP_MelWeightMatrix:
        return named_dtype(in, "output_datatype", HN_UNDEFINED);
    case HN_OP_QuantizeLinear:
    case HN_OP_MS_QuantizeLinear:
        return named_dtype(in, "output_dtype", hn_input(node, 2) ? input_dtype(in, 2) : HN_UINT8);
    case HN_OP_DequantizeLinear:
    case HN_OP_DequantizePacked:
        return named_dtype(in, "output_dtype", input_dtype(in, 1));
    case HN_OP_Pack:
        return named_dtype(in, "output_type", HN_UINT8);
    case HN_OP_LayerNormalization:
    case HN_OP_SimplifiedLayerNormalization:
        return output > 0 ? named_dtype(in, "stash_type", HN_UNDEFINED) : HN_UNDEFINED;
    case HN_OP_LinearAttention:
        return output > 0 && !hn_input(node, 3) ? input_dtype(in, 0) : HN_UNDEFINED;
    case HN_OP_SequenceAt:
    case HN_OP_ConcatFromSequence:
    case HN_OP_ML_DictVectorizer:
        return hn_input_type(in, 0)->inner ? hn_input_type(in, 0)->inner->dtype : HN_UNDEFINED;
    case HN_OP_ML_CastMap:
        return cast_map_dtype(hn_attr_string(node, "cast_to"));
    case HN_OP_ML_CategoryMapper:
    case HN_OP_ML_LabelEncoder:
        return label_dtype(in);
    case HN_OP_ML_LinearClassifier:
    case HN_OP_ML_SVMClassifier:
    case HN_OP_ML_TreeEnsembleClassifier:
        return output == 0 ? dtype_of_attrs(in, "classlabels_") : HN_UNDEFINED;
    case HN_OP_MS_QGemm:
        return hn_input(node, 8) ? input_dtype(in, 8) : hn_input(node, 7) ? HN_UNDEFINED : HN_FLOAT;
    case HN_OP_MS_QLinearConcat:
        return input_dtype(in, 1);
    default:
        return HN_UNDEFINED;
    }
}

hn_dtype hn_output_dtype(const hn_infer *in, int output)
{
    hn_dtype dtype = chosen_dtype(in, output);
    return dtype ? dtype : schema_dtype(in, output);
}
