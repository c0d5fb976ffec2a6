#include "search/workload.h"

#include "analysis/limits.h"
#include "format/hash.h"
#include "ir/clone.h"
#include "measure/op_trace.h"
#include "quant/algorithms/recurrent_layers.h"
#include "quant/scope.h"

enum { MOST_THIN_ROWS = 16 };
enum { FEW_CHANNELS = 4, FEW_WEIGHTS = 64 * 64 }; /* for which integer kernels gain little */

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

static void add_node(hn_arena *arena, hn_workload *workload, const hn_node *node)
{
    const char *name = hn_strdup(arena, hn_quant_node_name(node));
    void **slot = hn_map_slot(&workload->by_name, hn_bytes_of(name));
    if (*slot)
        return;
    hn_workload_node *entry = *slot = HN_NEW(arena, hn_workload_node);
    *entry = (hn_workload_node){name, .op_type = hn_strdup(arena, node->op_type)};
    HN_PUSH(arena, workload->nodes, entry);
    const hn_tensor *weight = weight_at(node, 1) ? weight_at(node, 1) : weight_at(node, 0);
    const hn_tensor *recurrence = hn_is_recurrent(node->op) ? weight_at(node, 2) : NULL;
    hn_layer_kind kind = recurrence ? HN_LAYER_PRODUCT : hn_layer_kind_of(node->op);
    if (!weight || kind == HN_LAYER_NONE || kind == HN_LAYER_NORMALIZATION)
        return;
    entry->kind = kind == HN_LAYER_ATTENTION ? HN_LAYER_PRODUCT : kind;
    entry->weights = weight->count + (recurrence ? recurrence->count : 0);
    entry->is_small = node->op == HN_OP_Conv
                          ? hn_attr_int_or(node, "group", 1) == 1 && weight->dims[1] <= FEW_CHANNELS
                          : entry->kind == HN_LAYER_PRODUCT && entry->weights < FEW_WEIGHTS;
    workload->weights += entry->weights;
    workload->table_weights += entry->kind == HN_LAYER_LOOKUP ? entry->weights : 0;
}

static bool profile(hn_arena *scratch, hn_workload *workload, const hn_runtime *runtime,
                    const hn_model *named, const hn_record *inputs, int warmup, int runs)
{
    hn_session_options how = HN_SESSION_LITERAL;
    how.threads = 1; /* so that a busy machine does not stretch the short nodes */
    hn_session *session;
    hn_op_trace trace;
    if (hn_op_trace_prepare(scratch, &how, NULL) != HONE_OK ||
        hn_session_open(scratch, runtime, named, how, &session, NULL) != HONE_OK ||
        hn_op_trace_take(scratch, session, inputs, warmup, runs, &trace, NULL) != HONE_OK)
        return false;
    for (size_t i = 0; i < trace.nodes.count; i++) {
        const hn_node_time *timed = trace.nodes.items[i];
        hn_workload_node *entry = hn_map_get(&workload->by_name, hn_bytes_of(timed->name));
        if (!entry)
            continue;
        entry->share += timed->share;
        entry->is_thin =
            entry->kind == HN_LAYER_PRODUCT && timed->output_rows <= MOST_THIN_ROWS &&
            !hn_is_among("LSTM GRU RNN", entry->op_type); /* which int4 does not speed up */
    }
    workload->seconds = trace.time;
    return trace.time > 0;
}

/* A build that goes on after a kill must see the same shares, or it would make other choices. */
static bool profile_once(hn_arena *scratch, hn_workload *workload, const hn_testbed *bed,
                         const hn_model *named)
{
    /* In seconds. A long run varies little, and under a time limit a slow one is not warmed up. */
    const double long_run = 0.01, slow_run = 0.2;
    double seconds = bed->judge->seconds_per_run;
    int warmup = bed->schedule.search > 0 && seconds > slow_run ? 0 : 1;
    size_t count = workload->nodes.count;
    double *figures = HN_ARRAY(scratch, double, 2 * count + 1), *thin = figures + count;
    uint64_t key;
    if (hn_hash_model(named, &key, NULL) != HONE_OK)
        return false;
    if (hn_recall_numbers(bed->measurements, key, figures, 2 * count + 1)) {
        for (size_t i = 0; i < count; i++) {
            workload->nodes.items[i]->share = figures[i];
            workload->nodes.items[i]->is_thin = thin[i] > 0;
        }
        workload->seconds = figures[2 * count];
        return true;
    }
    if (!profile(scratch, workload, bed->runtime, named, &bed->phases.inputs[HN_MAIN_PHASE], warmup,
                 seconds > long_run ? 1 : 3))
        return false;
    for (size_t i = 0; i < count; i++) {
        figures[i] = workload->nodes.items[i]->share;
        thin[i] = workload->nodes.items[i]->is_thin;
    }
    figures[2 * count] = workload->seconds;
    hn_remember_numbers(bed->measurements, key, figures, 2 * count + 1);
    return true;
}

hn_workload hn_workload_of(hn_arena *arena, const hn_testbed *bed, const hn_model *model)
{
    hn_workload workload = {.by_name = {.arena = arena}};
    hn_arena *scratch = hn_arena_new();
    hn_model *named = hn_model_clone_in(scratch, model);
    HN_EACH_NODE_DEEP (node, named->graph) {
        node->name = hn_quant_node_name(node);
        add_node(arena, &workload, node);
    }
    workload.profiled = bed->phases.count && profile_once(scratch, &workload, bed, named);
    hn_arena_free(scratch);
    for (size_t i = 0; i < workload.nodes.count; i++) {
        hn_workload_node *entry = workload.nodes.items[i];
        if (!workload.profiled)
            entry->share = entry->weights ? (double)entry->weights / (double)workload.weights : 0;
        workload.conv += entry->kind == HN_LAYER_CONVOLUTION ? entry->share : 0;
        workload.product += entry->kind == HN_LAYER_PRODUCT ? entry->share : 0;
        workload.thin += entry->is_thin ? entry->share : 0;
    }
    return workload;
}

double hn_workload_share(const hn_workload *workload, const char *op_types)
{
    double share = 0;
    for (size_t i = 0; i < workload->nodes.count; i++) {
        const hn_workload_node *entry = workload->nodes.items[i];
        share += hn_is_among(op_types, entry->op_type) ? entry->share : 0;
    }
    return share;
}
