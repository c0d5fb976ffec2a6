#include "search/head_start.h"

#include "ir/clone.h"
#include "ir/order.h"

enum { MOST_VALUES = 48 };

static const size_t room = (size_t)256 << 20;

/* All that follows often depends on a value with several readers alone, as on a residual stream. */
static bool is_fork(const hn_value *value)
{
    return value && value->use_count > 1 && !value->output_count && !hn_constant(value);
}

static hn_strings show_forks(hn_arena *arena, hn_model *model)
{
    hn_values forks = {0};
    HN_EACH_NODE (node, model->graph)
        if (is_fork(hn_output(node, 0)))
            HN_PUSH(arena, forks, node->outputs[0]);
    size_t count = forks.count < MOST_VALUES ? forks.count : MOST_VALUES;
    hn_strings names = {0};
    for (size_t i = 0; i < count; i++) {
        hn_value *fork = forks.items[i * forks.count / count];
        hn_graph_add_output(model->graph, fork, NULL);
        HN_PUSH(arena, names, hn_strdup(arena, fork->name));
    }
    return names;
}

static bool record_sample(hn_arena *arena, const hn_testbed *bed, hn_session *session,
                          size_t sample, hn_strings names, hn_record *out, size_t *size)
{
    hn_arena *scratch = hn_arena_new();
    const hn_episode *episode;
    hn_record outputs;
    bool ran = hn_judge_episode(bed->judge, sample, scratch, &episode, NULL) == HONE_OK &&
               hn_session_run(session, &episode->whole, scratch, &outputs, NULL) == HONE_OK;
    for (size_t i = 0; ran && i < names.count; i++) {
        const hn_datum *datum = hn_record_find(&outputs, names.items[i]);
        if (!datum || datum->kind != HN_TYPE_TENSOR || datum->tensor->dtype != HN_FLOAT)
            continue;
        *size += datum->tensor->size;
        ran = *size <= room;
        if (ran)
            HN_PUSH(arena, *out, (hn_entry){names.items[i], hn_datum_copy(arena, datum)});
    }
    hn_arena_free(scratch);
    return ran;
}

static const hn_record *record_samples(hn_arena *arena, const hn_testbed *bed,
                                       const hn_model *shown, hn_picks samples, hn_strings names)
{
    hn_arena *scratch = hn_arena_new();
    hn_session_options options = bed->candidates;
    options.prepack = false;
    hn_record *records = HN_ARRAY(arena, hn_record, samples.count);
    hn_session *session;
    size_t size = 0;
    bool ran = hn_session_open(scratch, bed->runtime, shown, options, &session, NULL) == HONE_OK;
    for (size_t i = 0; ran && i < samples.count; i++)
        ran = record_sample(arena, bed, session, samples.items[i], names, &records[i], &size);
    hn_arena_free(scratch);
    return ran ? records : NULL;
}

hn_head_start hn_head_start_of(hn_arena *arena, const hn_testbed *bed, const hn_model *model,
                               hn_picks samples)
{
    hn_head_start start = {.values.arena = arena};
    /* The floats before a decision are judged too, and may lie in the part that is left out. */
    if (bed->judge->stepping.feedback.count || hn_draws_noise(model) ||
        bed->candidates.provider.name || hn_judge_expose(bed->judge, arena, model) != model)
        return start;
    HN_EACH_VALUE (value, model->graph)
        *hn_map_slot(&start.values, hn_bytes_of(value->name)) = value;
    hn_model *shown = hn_model_clone_in(arena, model);
    hn_strings names = show_forks(arena, shown);
    start.inputs = names.count ? record_samples(arena, bed, shown, samples, names) : NULL;
    if (start.inputs)
        hn_log(bed->logger, HONE_LOG_DEBUG, "budget", "trials start from %zu float values",
               start.inputs->count);
    return start;
}

static bool same_constant(const hn_tensor *a, const hn_tensor *b)
{
    return a == b || (a && b && hn_tensor_equal(a, b));
}

static bool same_operator(const hn_node *a, const hn_node *b)
{
    if (!hn_streq(a->op_type, b->op_type) || !hn_streq(a->domain, b->domain) ||
        a->input_count != b->input_count || a->attr_count != b->attr_count)
        return false;
    for (int i = 0; i < a->attr_count; i++)
        if (!hn_streq(a->attrs[i].name, b->attrs[i].name) ||
            !hn_attr_equal(&a->attrs[i], &b->attrs[i]))
            return false;
    return true;
}

static bool is_unchanged(const hn_head_start *start, const hn_map *unchanged, const hn_node *node)
{
    const hn_value *result = hn_output(node, 0);
    const hn_value *earlier = result ? hn_map_get(&start->values, hn_bytes_of(result->name)) : NULL;
    const hn_node *twin = earlier ? earlier->producer : NULL;
    if (!twin || node->subgraphs || !same_operator(node, twin))
        return false;
    for (int i = 0; i < node->input_count; i++) {
        const hn_value *ours = hn_input(node, i), *theirs = hn_input(twin, i);
        if (!ours && !theirs)
            continue;
        if (!ours || !theirs || !hn_streq(ours->name, theirs->name) ||
            !same_constant(hn_constant(ours), hn_constant(theirs)) ||
            (ours->producer && !hn_map_get(unchanged, HN_KEY(ours->producer))))
            return false;
    }
    return true;
}

static void make_input(hn_value *value)
{
    hn_graph *graph = value->graph;
    hn_value *input = hn_value_new(graph, value->name);
    hn_graph_add_input(graph, input, hn_tensor_type(graph->model->arena, HN_FLOAT, (hn_shape){0}));
    hn_value_redirect_readers(value, input);
    hn_value_rename(value, hn_format(graph->model->arena, "hone:unused:%s", input->name));
}

static void remove_unused(hn_graph *graph)
{
    for (hn_node *node = graph->last, *before; node; node = before) {
        before = node->prev;
        if (!hn_node_is_used(node))
            hn_node_remove(node);
    }
    for (hn_value *value = graph->first_initializer, *next; value; value = next) {
        next = value->next;
        if (!value->use_count && !value->is_input)
            hn_value_remove_initializer(value);
    }
}

const hn_model *hn_with_head_start(hn_arena *arena, const hn_head_start *start,
                                   const hn_model *trial)
{
    if (!start->inputs)
        return trial;
    hn_model *copy = hn_model_clone_in(arena, trial);
    if (hn_graph_sort(copy->graph, NULL) != HONE_OK)
        return trial;
    hn_map unchanged = {.arena = arena};
    HN_VEC(hn_value *) known = {0};
    HN_EACH_NODE (node, copy->graph) {
        if (!is_unchanged(start, &unchanged, node))
            continue;
        *hn_map_slot(&unchanged, HN_KEY(node)) = node;
        if (hn_record_find(start->inputs, node->outputs[0]->name))
            HN_PUSH(arena, known, node->outputs[0]);
    }
    for (size_t i = 0; i < known.count; i++)
        make_input(known.items[i]);
    remove_unused(copy->graph);
    return copy;
}
