#include "measure/compare.h"

#include <inttypes.h>
#include <math.h>

#include "measure/error_sums.h"
#include "measure/lookup.h"

typedef struct {
    const char *name, *mismatch;
    hn_dtype dtype;
    hn_error_sums sums;
} output;

struct hn_tally {
    hn_arena *arena;
    hn_dtype precision;
    hn_strings probabilities;
    HN_VEC(output) outputs;
    size_t samples;
};

/* Reordering the float sums of a deep network moves its outputs by about 1e-5 of their scale, and
 * the faintest real faults, such as a lost attention scale, by several times 1e-4. Operators on
 * doubles still take float attributes. */
static double tolerance_of(hn_dtype dtype)
{
    switch (dtype) {
    case HN_UNDEFINED:
    case HN_DOUBLE:
        return 1e-6;
    case HN_FLOAT:
        return 1e-4;
    case HN_FLOAT16:
        return 1e-2;
    default:
        return 5e-2;
    }
}

static hn_dtype coarser(hn_dtype a, hn_dtype b)
{
    return hn_dtype_is_float(b) && tolerance_of(b) > tolerance_of(a) ? b : a;
}

static bool quantizes_activations(const hn_node *node)
{
    if (hn_quantizes(node))
        return !hn_constant(hn_input(node, 0));
    if (node->op == HN_OP_MS_MatMulNBits)
        return hn_attr_int(node, "accuracy_level") == 4;
    return HN_IS_ONE_OF(node, HN_OP_DynamicQuantizeLinear, HN_OP_MS_DynamicQuantizeMatMul,
                        HN_OP_MS_DynamicQuantizeLSTM);
}

/* Weights that are stored narrow and cast up at once lose nothing more in a run. */
static hn_dtype node_precision(const hn_node *node, hn_dtype precision)
{
    if (quantizes_activations(node))
        return HN_UINT8;
    if (node->op == HN_OP_Cast)
        return coarser(precision, (hn_dtype)hn_attr_int(node, "to"));
    for (int i = 0; i < node->input_count; i++) {
        const hn_value *value = hn_input(node, i);
        const hn_tensor *constant = hn_constant(value);
        if (constant && hn_dtype_is_real(constant->dtype))
            precision = coarser(precision, constant->dtype);
        else if (value && value->is_input && value->declared)
            precision = coarser(precision, value->declared->dtype);
    }
    return precision;
}

hn_dtype hn_model_precision(const hn_model *model)
{
    hn_dtype precision = HN_DOUBLE;
    for (size_t i = 0; i <= model->functions.count; i++)
        HN_EACH_NODE_DEEP (node, hn_model_body(model, i))
            precision = node_precision(node, precision);
    return precision;
}

hn_tally *hn_tally_new(hn_arena *arena, hn_dtype precision)
{
    hn_tally *tally = HN_NEW(arena, hn_tally);
    tally->arena = arena;
    tally->precision = precision;
    return tally;
}

static bool same_form(const hn_datum *a, const hn_datum *b)
{
    if (a->kind != b->kind)
        return false;
    return a->tensor
               ? a->tensor->dtype == b->tensor->dtype && hn_tensor_same_shape(a->tensor, b->tensor)
               : a->count == b->count;
}

static void add_datum(const hn_tally *tally, output *out, const hn_datum *expected,
                      const hn_datum *actual)
{
    hn_arena *arena = tally->arena;
    if (expected->tensor)
        out->dtype = expected->tensor->dtype;
    const char *mismatch = NULL;
    if (!same_form(expected, actual)) {
        mismatch = hn_format(arena, "%s became %s", hn_datum_describe(arena, expected),
                             hn_datum_describe(arena, actual));
    } else if (expected->keys && !hn_tensor_equal(expected->keys, actual->keys)) {
        mismatch = "a map has other keys";
    } else if (expected->tensor) {
        double tolerance = tolerance_of(coarser(tally->precision, out->dtype));
        hn_error_sums_add(&out->sums, expected->tensor, actual->tensor, tolerance);
    } else {
        for (size_t i = 0; i < expected->count; i++)
            add_datum(tally, out, &expected->items[i], &actual->items[i]);
    }
    out->mismatch = out->mismatch ? out->mismatch : mismatch;
}

/* Runs mostly give the same outputs in the same order. */
static output *output_named(hn_tally *tally, const char *name, size_t place)
{
    for (size_t i = 0; i < tally->outputs.count; i++) {
        output *out = &tally->outputs.items[(place + i) % tally->outputs.count];
        if (hn_streq(out->name, name))
            return out;
    }
    HN_PUSH(tally->arena, tally->outputs,
            (output){.name = hn_strdup(tally->arena, name),
                     .sums.least_scale = hn_strings_has(tally->probabilities, name)});
    return &tally->outputs.items[tally->outputs.count - 1];
}

void hn_tally_set_probabilities(hn_tally *tally, hn_strings outputs)
{
    tally->probabilities = outputs;
}

void hn_tally_add(hn_tally *tally, const hn_record *expected, const hn_record *actual)
{
    tally->samples++;
    for (size_t i = 0; i < expected->count; i++) {
        const hn_entry *entry = &expected->items[i];
        output *out = output_named(tally, entry->name, i);
        bool in_place = i < actual->count && hn_streq(actual->items[i].name, entry->name);
        const hn_datum *other =
            in_place ? &actual->items[i].datum : hn_record_find(actual, entry->name);
        if (other)
            add_datum(tally, out, &entry->datum, other);
        else if (!out->mismatch)
            out->mismatch = "there is no output of that name";
    }
}

static double cosine_of(hn_dot_products products)
{
    double cosine = products.ea / (sqrt(products.ee) * sqrt(products.aa));
    return isfinite(cosine) ? fmax(-1, fmin(1, cosine)) : 0;
}

static void describe_floats(const hn_error_sums *sums, hn_difference *d)
{
    d->excess = sums->excess;
    if (sums->rows)
        d->top1 = (double)sums->agreeing_rows / (double)sums->rows;
    if (sums->max_error <= 0) {
        d->cosine = 1;
        return;
    }
    d->cosine = cosine_of(sums->plain);
    if (sums->centered.ee > 0) /* else the reference's rows are flat, and have no direction */
        d->cosine = fmin(d->cosine, cosine_of(sums->centered));
    d->norm_ratio = sums->plain.ee > 0 ? sqrt(sums->plain.aa / sums->plain.ee) : INFINITY;
    d->sqnr = 10 * (log10(sums->plain.ee) - log10(sums->error_squares));
}

static hn_difference describe(hn_arena *arena, const output *out)
{
    const hn_error_sums *sums = &out->sums;
    double elements = (double)sums->elements;
    hn_difference d = {
        .name = out->name,
        .dtype = out->dtype,
        .is_float = hn_dtype_is_float(out->dtype),
        .mismatch = out->mismatch,
        .elements = sums->elements,
        .equal_share = sums->elements ? (double)sums->equal / elements : 1,
        .max_error = sums->max_error,
        .mean_error = sums->elements ? sums->error_sum / elements : 0,
        .magnitude = sums->magnitude,
        .norm_ratio = 1,
        .sqnr = INFINITY,
        .top1 = NAN,
        .excess = sums->equal == sums->elements ? 0 : INFINITY,
    };
    d.cosine = d.equal_share;
    if (d.is_float)
        describe_floats(sums, &d);
    if (!d.mismatch && sums->unmatched)
        d.mismatch = hn_format(
            arena, "a NaN or infinity on one side only, in %" PRIu64 " of %" PRIu64 " elements",
            sums->unmatched, sums->elements);
    if (out->mismatch) /* what could not be compared is not close */
        d.cosine = d.equal_share = 0;
    if (d.mismatch)
        d.excess = INFINITY;
    d.equivalent = d.excess <= 1;
    return d;
}

hn_comparison hn_tally_result(const hn_tally *tally)
{
    hn_difference *outputs = HN_ARRAY(tally->arena, hn_difference, tally->outputs.count);
    hn_comparison result = {outputs, tally->outputs.count, tally->samples, .equivalent = true,
                            .min_cosine = 1};
    for (size_t i = 0; i < tally->outputs.count; i++) {
        outputs[i] = describe(tally->arena, &tally->outputs.items[i]);
        result.equivalent &= outputs[i].equivalent;
        result.max_error = fmax(result.max_error, outputs[i].max_error);
        result.min_cosine = fmin(result.min_cosine, outputs[i].cosine);
    }
    return result;
}

bool hn_difference_meets(const hn_difference *difference, double min_cosine)
{
    return !difference->mismatch && difference->cosine >= min_cosine &&
           fabs(difference->norm_ratio - 1) <= sqrt(2 * (1 - min_cosine));
}

bool hn_comparison_meets(const hn_comparison *comparison, double min_cosine)
{
    for (size_t i = 0; i < comparison->output_count; i++)
        if (!hn_difference_meets(&comparison->outputs[i], min_cosine))
            return false;
    return true;
}
