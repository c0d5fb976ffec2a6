#include "measure/layers.h"

#include "ir/clone.h"
#include "ir/order.h"
#include "measure/lookup.h"
#include "tensor/layout.h"

/* In elements: what is held of all values together, and the least that one may have. */
enum { MOST_HELD = 32 << 20, LEAST_SHARE = 4096 };

typedef struct {
    hn_layer_difference layer;
    hn_tally *tally;
    bool compared;
    const hn_tensor *outline, *held; /* this sample's reference value: its shape, and elements */
} pair;

typedef struct {
    hn_arena *sample_arena;
    HN_VEC(pair) pairs;
    size_t share;
    hn_taps reference, candidate;
} comparer;

const hn_value *hn_value_as_read(const hn_value *value)
{
    const hn_node *reader = hn_sole_reader(value);
    if (!hn_quantizes(reader) || hn_input(reader, 0) != value || !hn_output(reader, 0))
        return value;
    HN_EACH_USE (use, reader->outputs[0])
        if (hn_dequantizes(use->node) && use->node->graph == value->graph &&
            hn_output(use->node, 0))
            return use->node->outputs[0];
    return value;
}

static bool is_read_by_clamp(const hn_value *value)
{
    HN_EACH_USE (use, value)
        if (HN_IS_ONE_OF(use->node, HN_OP_Relu, HN_OP_Clip, HN_OP_HardSwish, HN_OP_HardSigmoid))
            return true;
    return false;
}

/* A quantizer may clip early what the next activation would clip anyway. That is no error. */
static bool is_clamped_early(const hn_value *a, const hn_value *b)
{
    return hn_dequantizes(a->producer) != hn_dequantizes(b->producer) &&
           (is_read_by_clamp(a) || is_read_by_clamp(b));
}

static void add_pair(hn_arena *arena, comparer *c, const hn_value *own, const hn_value *partner,
                     hn_dtype precision)
{
    const hn_node *node = own->producer;
    if (node->op == HN_OP_Constant ||
        is_clamped_early(hn_value_as_read(own), hn_value_as_read(partner)))
        return;
    hn_layer_difference layer = {hn_strdup(arena, node->name), hn_strdup(arena, node->op_type),
                                 .difference = {.name = hn_strdup(arena, own->name)}};
    HN_PUSH(arena, c->pairs, (pair){.layer = layer, .tally = hn_tally_new(arena, precision)});
    HN_PUSH(arena, c->reference.names, hn_strdup(arena, hn_value_as_read(own)->name));
    HN_PUSH(arena, c->candidate.names, hn_strdup(arena, hn_value_as_read(partner)->name));
}

static bool is_claimed(hn_map *claims, const hn_value *value)
{
    void **claim = hn_map_slot(claims, HN_KEY(value));
    bool claimed = *claim != NULL;
    *claim = claims;
    return claimed;
}

static void find_pairs(hn_arena *arena, comparer *c, const hn_model *reference,
                       const hn_model *candidate)
{
    hn_map partners = {.arena = arena}, claims = {.arena = arena};
    hn_map_node_outputs(&partners, candidate->graph);
    hn_dtype precision = hn_model_precision(reference);
    HN_EACH_NODE (node, reference->graph) {
        for (int i = 0; i < node->output_count && !hn_quantizes(node); i++) {
            const hn_value *own = node->outputs[i];
            const hn_value *partner = own ? hn_map_get(&partners, hn_bytes_of(own->name)) : NULL;
            if (partner && !is_claimed(&claims, hn_value_as_read(own)) &&
                !is_claimed(&claims, hn_value_as_read(partner)))
                add_pair(arena, c, own, partner, precision);
        }
    }
}

static size_t common_divisor(size_t a, size_t b)
{
    return b ? common_divisor(b, a % b) : a;
}

/* At least `least`, and without a factor in common with `count`, so that steps of it do not keep
 * meeting the same channel. */
static size_t uneven_step(size_t least, size_t count)
{
    size_t step = least;
    while (common_divisor(step, count) != 1)
        step++;
    return step;
}

static size_t steps_over(size_t count, size_t step)
{
    return (count + step - 1) / step;
}

/* A copy of about `share` elements at most, in whole rows if those are short enough. Real types
 * become float, so that a model in float16 can be held against its original. */
static const hn_tensor *thin(hn_arena *arena, const hn_tensor *tensor, size_t share)
{
    size_t length = tensor->rank && tensor->count ? (size_t)tensor->dims[tensor->rank - 1] : 1;
    size_t rows = tensor->count / length, across = steps_over(length, share);
    size_t kept = steps_over(length, across);
    size_t down = rows ? uneven_step(steps_over(rows * kept, share), rows) : 1;
    const int64_t dims[] = {(int64_t)steps_over(rows, down), (int64_t)kept};
    if (rows == 0)
        return hn_tensor_new(arena, hn_dtype_is_real(tensor->dtype) ? HN_FLOAT : tensor->dtype, 2,
                             dims);
    hn_walk walk;
    hn_walk_start(&walk, 0);
    hn_walk_add_axis(&walk, dims[0], (int64_t)(down * length));
    hn_walk_add_axis(&walk, dims[1], (int64_t)across);
    const hn_tensor *copy = hn_tensor_collect(arena, tensor, &walk, 2, dims);
    bool converts = hn_dtype_is_real(copy->dtype) && copy->dtype != HN_FLOAT;
    return converts ? hn_tensor_convert(arena, copy, HN_FLOAT) : copy;
}

static void hold(void *user, size_t index, const hn_tensor *tensor)
{
    const comparer *c = user;
    pair *p = &c->pairs.items[index];
    hn_tensor outline = {.dtype = tensor->dtype,
                         .rank = tensor->rank,
                         .dims = HN_COPY(c->sample_arena, int64_t, tensor->dims, tensor->rank)};
    p->outline = HN_COPY(c->sample_arena, hn_tensor, &outline, 1);
    p->held = thin(c->sample_arena, tensor, c->share);
    p->layer.thinned |= p->held->count < tensor->count;
}

static void tally_tensors(pair *p, const hn_tensor *expected, const hn_tensor *actual)
{
    hn_entry entries[] = {{p->layer.difference.name, hn_datum_of(expected)},
                          {p->layer.difference.name, hn_datum_of(actual)}};
    hn_tally_add(p->tally, &(hn_record){&entries[0], 1, 1}, &(hn_record){&entries[1], 1, 1});
    p->compared = true;
}

static void compare_with_held(void *user, size_t index, const hn_tensor *tensor)
{
    const comparer *c = user;
    pair *p = &c->pairs.items[index];
    const hn_tensor *outline = p->outline;
    if (!outline || (outline->dtype != tensor->dtype &&
                     !(hn_dtype_is_real(outline->dtype) && hn_dtype_is_real(tensor->dtype))))
        return; /* such as codes under the name of what they stand for */
    if (!hn_tensor_same_shape(outline, tensor)) {
        tally_tensors(p, outline, tensor);
        return;
    }
    hn_arena *scratch = hn_arena_new();
    tally_tensors(p, p->held, thin(scratch, tensor, c->share));
    hn_arena_free(scratch);
}

static hone_status run_samples(hn_arena *arena, comparer *c, const hn_layer_job *job,
                               hone_error *err)
{
    hn_session *reference, *candidate;
    hn_layer_side a = job->reference, b = job->candidate;
    a.options.taps = &c->reference;
    b.options.taps = &c->candidate;
    HN_TRY(hn_session_open(arena, job->runtime, a.model, a.options, &reference, err));
    HN_TRY(hn_session_open(arena, job->runtime, b.model, b.options, &candidate, err));
    for (size_t i = 0; i < job->count; i++) {
        hn_arena *scratch = c->sample_arena = hn_arena_new();
        hn_record inputs, outputs;
        hone_status status =
            hn_samples_run(job->samples, i, reference, scratch, &inputs, &outputs, err);
        if (status == HONE_OK)
            status = hn_session_run(candidate, &inputs, scratch, &outputs, err);
        hn_arena_free(scratch);
        HN_TRY(status);
        for (size_t k = 0; k < c->pairs.count; k++)
            c->pairs.items[k].outline = NULL;
        hn_progress(job->logger, "comparing layers", i + 1, job->count);
    }
    return HONE_OK;
}

hone_status hn_layers_compare(hn_arena *arena, const hn_layer_job *job, hn_layer_differences *out,
                              hone_error *err)
{
    *out = (hn_layer_differences){0};
    comparer c = {.reference = {.see = hold, .user = &c},
                  .candidate = {.see = compare_with_held, .user = &c}};
    hn_model *sorted = hn_model_clone(job->reference.model);
    hone_status status = hn_graph_sort(sorted->graph, err);
    find_pairs(arena, &c, sorted, job->candidate.model);
    hn_model_free(sorted);
    if (status != HONE_OK || c.pairs.count == 0)
        return status;
    c.share = MOST_HELD / c.pairs.count > LEAST_SHARE ? MOST_HELD / c.pairs.count : LEAST_SHARE;
    hn_arena *sessions = hn_arena_new();
    status = run_samples(sessions, &c, job, err);
    hn_arena_free(sessions);
    for (size_t i = 0; i < c.pairs.count; i++) {
        pair *p = &c.pairs.items[i];
        if (!p->compared)
            continue;
        p->layer.difference = hn_tally_result(p->tally).outputs[0];
        HN_PUSH(arena, *out, p->layer);
    }
    return status;
}
