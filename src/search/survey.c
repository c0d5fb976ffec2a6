#include "search/survey.h"

#include "analysis/limits.h"
#include "ir/clone.h"
#include "measure/op_trace.h"
#include "quant/scope.h"

enum { MOST_THIN_ROWS = 16, MOST_NARROW_CHANNELS = 4, WARMUP_RUNS = 1, COUNTED_RUNS = 3 };

/* The quantizers see through a Cast or Transpose of a weight too. */
static const hn_tensor *weight_at(const hn_node *node, int index)
{
    const hn_value *value = hn_input(node, index);
    while (value && value->producer &&
           (value->producer->op == HN_OP_Cast || value->producer->op == HN_OP_Transpose))
        value = hn_input(value->producer, 0);
    const hn_tensor *tensor = hn_constant(value);
    return tensor && hn_dtype_is_real(tensor->dtype) && tensor->rank >= 2 ? tensor : NULL;
}

static hn_work work_of(const hn_node *node, const hn_tensor **weight)
{
    *weight = weight_at(node, 1) ? weight_at(node, 1) : weight_at(node, 0);
    if (!*weight)
        return HN_WORK_OTHER;
    if (node->op == HN_OP_Conv || node->op == HN_OP_ConvTranspose)
        return HN_WORK_CONV;
    if (node->op == HN_OP_MatMul || node->op == HN_OP_Gemm || node->op == HN_OP_MS_Attention)
        return HN_WORK_PRODUCT;
    return node->op == HN_OP_Gather ? HN_WORK_LOOKUP : HN_WORK_OTHER;
}

static void add_node(hn_arena *arena, hn_survey *survey, const hn_node *node)
{
    const char *name = hn_strdup(arena, hn_quant_node_name(node));
    void **slot = hn_map_slot(&survey->by_name, hn_bytes_of(name));
    if (*slot)
        return;
    const hn_tensor *weight;
    hn_surveyed *entry = *slot = HN_NEW(arena, hn_surveyed);
    *entry = (hn_surveyed){name, hn_strdup(arena, node->op_type), .work = work_of(node, &weight)};
    HN_PUSH(arena, survey->nodes, entry);
    if (entry->work == HN_WORK_OTHER)
        return;
    entry->weights = weight->count;
    entry->is_narrow = node->op == HN_OP_Conv && hn_attr_int_or(node, "group", 1) == 1 &&
                       weight->dims[1] <= MOST_NARROW_CHANNELS;
    survey->weights += entry->weights;
    survey->table_weights += entry->work == HN_WORK_LOOKUP ? entry->weights : 0;
}

static bool profile(hn_arena *scratch, hn_survey *survey, const hn_runtime *runtime,
                    const hn_model *named, const hn_record *inputs, bool is_slow)
{
    hn_session_options how = HN_SESSION_LITERAL;
    how.threads = 1; /* so that a busy machine does not stretch the short nodes */
    hn_session *session;
    hn_op_trace trace;
    if (hn_op_trace_prepare(scratch, &how, NULL) != HONE_OK ||
        hn_session_open(scratch, runtime, named, how, &session, NULL) != HONE_OK ||
        hn_op_trace_take(scratch, session, inputs, is_slow ? 0 : WARMUP_RUNS,
                         is_slow ? 1 : COUNTED_RUNS, &trace, NULL) != HONE_OK)
        return false;
    for (size_t i = 0; i < trace.nodes.count; i++) {
        const hn_node_time *timed = trace.nodes.items[i];
        hn_surveyed *entry = hn_map_get(&survey->by_name, hn_bytes_of(timed->name));
        if (!entry)
            continue;
        entry->share += timed->share;
        entry->is_thin = entry->work == HN_WORK_PRODUCT && timed->output_rows <= MOST_THIN_ROWS;
    }
    return trace.time > 0;
}

hn_survey hn_survey_take(hn_arena *arena, const hn_runtime *runtime, const hn_model *model,
                         const hn_record *inputs, bool is_slow)
{
    hn_survey survey = {.by_name = {.arena = arena}};
    hn_arena *scratch = hn_arena_new();
    hn_model *named = hn_model_clone_in(scratch, model);
    HN_EACH_NODE_DEEP (node, named->graph) {
        node->name = hn_quant_node_name(node);
        add_node(arena, &survey, node);
    }
    survey.profiled = inputs && profile(scratch, &survey, runtime, named, inputs, is_slow);
    hn_arena_free(scratch);
    for (size_t i = 0; i < survey.nodes.count; i++) {
        hn_surveyed *entry = survey.nodes.items[i];
        if (!survey.profiled)
            entry->share = entry->weights ? (double)entry->weights / (double)survey.weights : 0;
        survey.conv += entry->work == HN_WORK_CONV ? entry->share : 0;
        survey.product += entry->work == HN_WORK_PRODUCT ? entry->share : 0;
        survey.thin += entry->is_thin ? entry->share : 0;
    }
    return survey;
}

double hn_survey_share(const hn_survey *survey, const char *op_types)
{
    double share = 0;
    for (size_t i = 0; i < survey->nodes.count; i++) {
        const hn_surveyed *entry = survey->nodes.items[i];
        share += hn_is_among(op_types, entry->op_type) ? entry->share : 0;
    }
    return share;
}

const hn_surveyed *hn_survey_find(const hn_survey *survey, const char *name)
{
    return hn_map_get(&survey->by_name, hn_bytes_of(name));
}
