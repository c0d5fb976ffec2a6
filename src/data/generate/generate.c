#include "data/generate/generate.h"

#include "data/formats/npy.h"
#include "data/generate/fill.h"
#include "data/generate/sizing.h"
#include "infer/infer.h"
#include "ir/clone.h"
#include "ir/order.h"

typedef enum {
    DISTINCT, /* each symbol has a size of its own, when comparing */
    ALIKE,    /* symbols of one kind share a size, as they may have to */
    FLIPPED   /* the same, and every switch takes its other value */
} manner;

typedef struct {
    hn_temper temper;
    manner manner;
    hn_size_wish even, odd, timing; /* when comparing, by the sample's number */
} attempt_plan;

/* Sizes are {batch, length, past, spatial, signal}. */
static const attempt_plan plans[HN_ATTEMPTS] = {
    {HN_LIVELY, DISTINCT, {2, 7, 5, 64, 4000}, {3, 13, 4, 45, 5333}, {1, 128, 128, 224, 16000}},
    {HN_LIVELY, ALIKE, {2, 8, 8, 64, 4096}, {3, 16, 16, 96, 8192}, {1, 64, 64, 256, 16384}},
    {HN_CALM, ALIKE, {2, 7, 5, 64, 4000}, {3, 16, 16, 96, 8192}, {1, 128, 128, 224, 16000}},
    /* A decoder's first step, and a later one. */
    {HN_LIVELY, ALIKE, {1, 6, 0, 224, 16000}, {2, 4, 0, 128, 16384}, {1, 32, 0, 320, 32000}},
    {HN_LIVELY, ALIKE, {2, 1, 5, 256, 16384}, {1, 1, 9, 224, 16000}, {1, 1, 128, 384, 48000}},
    /* Sizes that models are often traced at. */
    {HN_CALM, ALIKE, {1, 32, 32, 512, 48000}, {1, 64, 64, 256, 32000}, {1, 16, 16, 512, 8192}},
    {HN_CALM, ALIKE, {1, 128, 0, 320, 512}, {1, 128, 0, 512, 512}, {1, 512, 0, 640, 512}},
    {HN_CALM, FLIPPED, {2, 8, 8, 64, 4096}, {1, 1, 9, 96, 8192}, {1, 32, 32, 224, 16000}},
    {HN_ALL_ONES, ALIKE, {1, 1, 1, 32, 1024}, {1, 1, 1, 32, 1024}, {1, 1, 1, 32, 1024}},
};

typedef struct {
    hn_usage usage;
    size_t switch_number; /* among the single bools and the optionals */
} input_facts;

struct hn_generator {
    hn_model_inputs inputs; /* every dimension is fixed or a name */
    input_facts *facts;
    const hn_sizing *sizing;
    hn_dim sequence; /* what a length is of, unless the graph shows it */
    size_t switches;
    hn_purpose purpose;
    uint64_t seed;
};

static int likely_rank(const hn_value *input)
{
    HN_EACH_USE (use, input) {
        hn_op op = use->node ? use->node->op : HN_OP_UNKNOWN;
        const hn_tensor *weight = op == HN_OP_Conv ? hn_constant(hn_input(use->node, 1)) : NULL;
        if (weight)
            return weight->rank;
        if (op == HN_OP_If || op == HN_OP_Range)
            return 0;
    }
    return 2;
}

static const hn_type *with_named_axes(hn_arena *arena, const hn_value *input, size_t number,
                                      const hn_type *type)
{
    const hn_type *leaf = hn_type_leaf(type);
    hn_shape shape = leaf->shape;
    int rank = shape.ranked || type->kind == HN_TYPE_MAP ? shape.rank : likely_rank(input);
    hn_dim *dims = HN_ARRAY(arena, hn_dim, rank);
    for (int i = 0; i < rank; i++) {
        bool usable =
            shape.ranked && (hn_dim_is_fixed(shape.dims[i]) || hn_dim_name(shape.dims[i]));
        dims[i] = usable
                      ? shape.dims[i]
                      : hn_dim_named(input->graph->model->dims, hn_unnamed_axis(arena, number, i));
    }
    if (leaf->kind != HN_TYPE_TENSOR)
        return type;
    return hn_type_with_leaf(arena, type,
                             hn_tensor_type(arena, leaf->dtype, (hn_shape){true, rank, dims}));
}

/* The first axis after the batch that may vary, else the first there is. */
static hn_dim sequence_axis(const hn_model_inputs *inputs)
{
    hn_dim fixed = hn_dim_const(1);
    for (size_t i = 0; i < inputs->count; i++) {
        hn_shape shape = inputs->items[i].type->shape;
        for (int axis = 1; inputs->items[i].required && axis < shape.rank; axis++) {
            if (!hn_dim_is_const(shape.dims[axis]))
                return shape.dims[axis];
            fixed = hn_dim_is(fixed, 1) ? shape.dims[axis] : fixed;
        }
    }
    return fixed;
}

static bool is_switch(const hn_type *type)
{
    return type->kind == HN_TYPE_OPTIONAL ||
           (type->dtype == HN_BOOL && hn_shape_count(type->shape) == 1);
}

/* A model that inference finds fault with still gets inputs: it is for the runtime to refuse it. */
static void study(hn_arena *arena, hn_generator *g, hn_model *copy)
{
    hn_declaration *declarations = copy->graph->inputs.items;
    for (size_t i = 0; i < g->inputs.count; i++) {
        hn_model_input *input = &g->inputs.items[i];
        if (input->required)
            input->type = with_named_axes(arena, declarations[i].value, i, input->type);
        declarations[i].type = declarations[i].value->declared = input->type;
    }
    if (hn_graph_sort(copy->graph, NULL) == HONE_OK)
        hn_infer_model(copy, NULL);
    g->sizing = hn_sizing_new(arena, &g->inputs, hn_relations_of(arena, copy));
    g->sequence = sequence_axis(&g->inputs);
    for (size_t i = 0; i < g->inputs.count; i++) {
        const hn_type *type = g->inputs.items[i].type;
        if (!g->inputs.items[i].required)
            continue;
        hn_dtype dtype = type->kind == HN_TYPE_MAP ? type->dtype : hn_type_leaf(type)->dtype;
        g->facts[i] = (input_facts){hn_usage_of(arena, declarations[i].value, dtype), g->switches};
        g->switches += is_switch(type);
    }
}

const hn_generator *hn_generator_new(hn_arena *arena, const hn_model *model,
                                     const hn_model_inputs *inputs, hn_purpose purpose,
                                     uint64_t seed)
{
    hn_generator *g = HN_NEW(arena, hn_generator);
    *g = (hn_generator){.inputs = *inputs, .purpose = purpose, .seed = seed};
    g->inputs.items = HN_COPY(arena, hn_model_input, inputs->items, inputs->count);
    g->facts = HN_ARRAY(arena, input_facts, inputs->count);
    hn_model *copy = hn_model_clone(model);
    study(arena, g, copy);
    hn_model_free(copy);
    return g;
}

size_t hn_generator_enough(const hn_generator *generator)
{
    if (generator->purpose == HN_FOR_TIMING || !hn_model_inputs_required(&generator->inputs, 0))
        return 1;
    return generator->switches > 1 ? 4 : 2;
}

typedef struct {
    hn_arena *arena;
    hn_assignment *sizes;
    hn_filling filling;
    size_t room; /* bytes that the sample may still take */
} maker;

/* A table whose size cannot be told gets the two indices that nearly any has. */
static void set_range(maker *m, hn_dim sequence, hn_dtype dtype)
{
    hn_filling *f = &m->filling;
    bool lengths = f->usage->role == HN_ROLE_LENGTH || f->usage->role == HN_ROLE_PARTS;
    int value_bits =
        hn_dtype_is_integer(dtype) ? hn_dtype_bits(dtype) - hn_dtype_is_signed(dtype) : 24;
    f->low = 0;
    f->high = INT64_MAX;
    for (size_t i = 0; i < f->usage->bounds.count; i++) {
        hn_bound bound = f->usage->bounds.items[i];
        int64_t size;
        if (!hn_assignment_value(m->sizes, bound.size, &size) || size < 0 || size > INT32_MAX) {
            if (lengths)
                continue;
            size = 2;
        }
        int64_t high = size - !lengths - bound.offset;
        f->high = high < f->high ? high : f->high;
        f->low = -bound.offset > f->low ? -bound.offset : f->low;
    }
    if (f->high == INT64_MAX && !(lengths && hn_assignment_value(m->sizes, sequence, &f->high)))
        f->high = 1;
    if (value_bits < 32 && f->high >= (int64_t)1 << value_bits)
        f->high = ((int64_t)1 << value_bits) - 1;
}

static hone_status make_tensor(maker *m, hn_dtype dtype, int rank, const int64_t *dims,
                               const hn_tensor **out, hone_error *err)
{
    size_t count, size;
    if (dtype != HN_STRING && hn_dtype_bits(dtype) == 0)
        return hn_fail(err, HONE_ERROR_DATA, "the model does not say what its elements are");
    if (!hn_tensor_measure(dtype, rank, dims, &count, &size) || count > m->room ||
        (size += dtype == HN_STRING ? count * sizeof(hn_bytes) : 0) > m->room)
        return hn_fail(err, HONE_ERROR_DATA, "a sample would take over %zu GiB",
                       HN_LARGEST_SAMPLE >> 30);
    m->room -= size;
    hn_tensor *tensor = hn_tensor_new(m->arena, dtype, rank, dims);
    hn_fill(m->arena, &m->filling, tensor);
    *out = tensor;
    return HONE_OK;
}

static hone_status make_map(maker *m, const hn_type *type, hn_datum *out, hone_error *err)
{
    static const hn_usage plain;
    const size_t entries = 3;
    if (type->dtype != HN_STRING && !hn_dtype_is_plain(type->dtype))
        return hn_fail(err, HONE_ERROR_DATA, "the model does not say what its keys are");
    *out = (hn_datum){.kind = HN_TYPE_MAP};
    out->keys = hn_fill_keys(m->arena, &m->filling, type->dtype, entries);
    m->filling.usage = &plain;
    return make_tensor(m, hn_type_leaf(type)->dtype, 1, out->keys->dims, &out->tensor, err);
}

static hone_status make_datum(maker *m, const hn_type *type, hn_datum *out, hone_error *err);

static hone_status make_container(maker *m, const hn_type *type, hn_datum *out, hone_error *err)
{
    if (type->kind == HN_TYPE_OPTIONAL)
        return m->filling.switched_on ? make_datum(m, type->inner, out, err) : HONE_OK;
    if (type->kind == HN_TYPE_MAP)
        return make_map(m, type, out, err);
    if (type->inner->inner && type->inner->kind != HN_TYPE_MAP)
        return hn_fail(err, HONE_ERROR_DATA, "a sequence can hold only tensors or maps");
    out->count = 3 - m->filling.sample % 2;
    hn_datum *items = HN_ARRAY(m->arena, hn_datum, out->count);
    out->items = items;
    for (size_t i = 0; i < out->count; i++)
        HN_TRY(make_datum(m, type->inner, &items[i], err));
    return HONE_OK;
}

static hone_status make_datum(maker *m, const hn_type *type, hn_datum *out, hone_error *err)
{
    *out = (hn_datum){.kind = type->kind};
    if (type->inner)
        return make_container(m, type, out, err);
    if (type->kind != HN_TYPE_TENSOR)
        return hn_fail(err, HONE_ERROR_DATA, "hone cannot make a value of that type");
    int64_t *dims = HN_ARRAY(m->arena, int64_t, type->shape.rank);
    for (int i = 0; i < type->shape.rank; i++)
        hn_assignment_value(m->sizes, type->shape.dims[i], &dims[i]);
    return make_tensor(m, type->dtype, type->shape.rank, dims, &out->tensor, err);
}

static hn_assignment *choose_sizes(const hn_generator *g, const attempt_plan *plan, size_t sample,
                                   hn_arena *arena, const hn_record *given)
{
    hn_assignment *sizes = hn_assignment_new(arena, g->sizing);
    for (size_t i = 0; i < given->count; i++) {
        const hn_entry *entry = &given->items[i];
        const hn_model_input *input = hn_model_inputs_find(&g->inputs, entry->name);
        if (input && entry->datum.kind == HN_TYPE_TENSOR)
            hn_assignment_pin(sizes, hn_type_leaf(input->type)->shape, entry->datum.tensor);
    }
    if (g->purpose == HN_FOR_TIMING)
        hn_assignment_solve(sizes, plan->timing, false);
    else
        hn_assignment_solve(sizes, sample % 2 ? plan->odd : plan->even, plan->manner == DISTINCT);
    return sizes;
}

hone_status hn_generate(const hn_generator *generator, size_t sample, int attempt, hn_arena *arena,
                        hn_record *record, hone_error *err)
{
    const attempt_plan *plan = &plans[attempt];
    bool timing = generator->purpose == HN_FOR_TIMING;
    const hn_record given = *record;
    maker m = {arena, choose_sizes(generator, plan, sample, arena, &given),
               .room = HN_LARGEST_SAMPLE};
    for (size_t i = 0; i < generator->inputs.count; i++) {
        const hn_model_input *input = &generator->inputs.items[i];
        const input_facts *facts = &generator->facts[i];
        if (!input->required || hn_record_find(&given, input->name))
            continue;
        const uint64_t identity[] = {sample, i};
        m.filling = (hn_filling){
            .usage = &facts->usage,
            .temper = plan->temper,
            .pads = !timing && plan->temper != HN_ALL_ONES,
            .switched_on = (sample >> facts->switch_number % 2) % 2 == (plan->manner == FLIPPED),
            .sample = sample,
            .state = hn_hash(identity, sizeof identity, generator->seed),
        };
        set_range(&m, generator->sequence, hn_type_leaf(input->type)->dtype);
        hn_entry entry = {.name = input->name};
        if (make_datum(&m, input->type, &entry.datum, err) != HONE_OK)
            return hn_fail(err, HONE_ERROR_DATA,
                           "cannot generate input '%s': %s; give --input-data, or other sizes",
                           input->name, hn_message(err));
        HN_PUSH(arena, *record, entry);
    }
    return HONE_OK;
}
