/* Findings from where the runtime really places each node. It gives no reasons, so those come from
 * the provider's table where that agrees. */
#include "analysis/limits.h"
#include "analysis/loading.h"
#include "measure/lookup.h"
#include "runtime/catalog.h"
#include "runtime/load_error.h"

typedef enum { UNLISTED, TAKEN, LEFT } place;

typedef struct {
    const hn_prepared *prepared;
    hn_finding *findings; /* the table's, until each is replaced */
    place *places;
    bool op_places[HN_OP_COUNT][LEFT + 1]; /* where nodes of each operator are listed */
    size_t taken, left;                    /* nodes as the runtime lists them */
    size_t nameless_taken, nameless_left;  /* of those, the ones that it made itself */
} placer;

void hn_findings_fail_load(const hn_prepared *prepared, hn_provider_findings *all,
                           const char *problem)
{
    for (size_t i = 0; i < prepared->nodes.count; i++)
        if (all->findings[i].support == HN_SUPPORTED)
            all->findings[i] = (hn_finding){HN_UNDECIDED, HN_REASON_LOAD, "the model does not load",
                                            .by_runtime = true};
    all->problem = problem;
    all->partitions = 0;
}

/* A node may be listed more than once, as its copies are. One on the CPU is enough. */
static void read_list(placer *p, hn_node_placement placement)
{
    for (size_t i = 0; i < placement.nodes.count; i++) {
        hn_placed_node node = placement.nodes.items[i];
        size_t index = hn_tagged_node(node.name, p->prepared->nodes.count);
        ++*(node.taken ? &p->taken : &p->left);
        if (index == SIZE_MAX)
            ++*(node.taken ? &p->nameless_taken : &p->nameless_left);
        else if (p->places[index] != LEFT)
            p->places[index] = node.taken ? TAKEN : LEFT;
    }
    for (size_t i = 0; i < p->prepared->nodes.count; i++)
        p->op_places[p->prepared->nodes.items[i]->op][p->places[i]] = true;
}

/* What the runtime's basic rewrites remove, or merge into a neighbour. */
static bool may_vanish(const hn_node *node)
{
    return hn_is_among("Identity Dropout Add Sub Mul Div Sum Not Cast Relu Clip Pad Slice Expand "
                       "Shape Gather Concat Reshape Squeeze Unsqueeze Transpose "
                       "BatchNormalization QuantizeLinear DequantizeLinear",
                       node->op_type);
}

static place place_of(const placer *p, const hn_node *node)
{
    size_t index = node ? hn_prepared_index(p->prepared, node) : SIZE_MAX;
    return index == SIZE_MAX || p->prepared->folded[index] ? UNLISTED : p->places[index];
}

static place place_of_sources(const placer *p, const hn_node *node)
{
    place found = UNLISTED;
    for (int i = 0; !found && i < node->input_count; i++)
        found = hn_input(node, i) ? place_of(p, hn_input(node, i)->producer) : UNLISTED;
    return found;
}

static place place_of_readers(const placer *p, const hn_node *node)
{
    for (int i = 0; i < node->output_count; i++)
        for (const hn_use *use = node->outputs[i] ? node->outputs[i]->uses : NULL; use;
             use = use->next)
            if (place_of(p, use->node))
                return place_of(p, use->node);
    return UNLISTED;
}

/* For a node that is not on the list. UNLISTED if nothing tells yet. */
static place deduce(const placer *p, size_t index)
{
    const hn_node *node = p->prepared->nodes.items[index];
    if (!p->taken)
        return LEFT;
    if (place_of(p, node->graph->owner) == TAKEN)
        return TAKEN;
    if (!may_vanish(node)) {
        /* It repeats another node, and is computed once with that. */
        const bool *others = p->op_places[node->op];
        bool is_half = hn_input(node, 0) && hn_input(node, 0)->type->dtype == HN_FLOAT16;
        if (node->schema && !is_half && others[TAKEN] != others[LEFT])
            return others[TAKEN] ? TAKEN : LEFT;
        /* Its function body took its place; or it is one of the float16 nodes that the CPU
         * widens, which runtimes before 1.31 leave off the list. */
        if (p->nameless_left || (is_half && !p->nameless_taken))
            return p->nameless_taken && p->findings[index].support == HN_SUPPORTED ? TAKEN : LEFT;
        return TAKEN;
    }
    place before = place_of_sources(p, node), after = place_of_readers(p, node);
    bool joins_reader = node->op == HN_OP_Pad || hn_dequantizes(node);
    return after && (!before || joins_reader) ? after : before;
}

static hn_finding finding_at(hn_finding by_table, place where, const char *note)
{
    if (where == TAKEN)
        return (hn_finding){.detail = note, .by_runtime = true};
    if (by_table.support == HN_SUPPORTED || by_table.support == HN_UNDECIDED)
        by_table = (hn_finding){.reason = HN_REASON_DECLINED,
                                .detail = "the provider declined it, and gives no reason"};
    by_table.support = HN_PARTIAL;
    by_table.by_runtime = true;
    return by_table;
}

static void set_findings(placer *p)
{
    const hn_prepared *prepared = p->prepared;
    size_t count = prepared->nodes.count;
    const char **notes = HN_ARRAY(prepared->arena, const char *, count);
    for (size_t i = 0; i < count; i++) {
        if (p->places[i])
            continue;
        notes[i] = prepared->folded[i] ? HN_FOLDED_AT_LOAD : "the runtime rewrites it as it loads";
        p->places[i] = prepared->folded[i] ? TAKEN : deduce(p, i);
    }
    for (size_t i = count; i-- > 0;)
        p->places[i] = p->places[i] ? p->places[i] : deduce(p, i);
    for (size_t i = 0; i < count; i++)
        p->findings[i] = finding_at(p->findings[i], p->places[i] ? p->places[i] : TAKEN, notes[i]);
}

static hn_finding refused(hn_finding by_table, const char *message)
{
    if (by_table.support != HN_UNSUPPORTED)
        by_table = (hn_finding){HN_UNSUPPORTED, HN_REASON_LOAD, .detail = message};
    by_table.by_runtime = true;
    return by_table;
}

/* A provider with a kernel for each node takes each as a group of its own. */
static bool groups_are_partitions(hn_provider provider, const placer *p, size_t groups)
{
    const hn_known_provider *known = hn_known_provider_named(provider.name);
    return !known || known->compiles || groups < p->taken;
}

hone_status hn_findings_by_runtime(const hn_prepared *prepared, const hn_runtime *runtime,
                                   hn_provider provider, hn_provider_findings *out, hone_error *err)
{
    hn_load_result loaded;
    HN_TRY(hn_try_loading(prepared, runtime, provider, &loaded, err));
    size_t count = prepared->nodes.count;
    *out = hn_findings_by_table(prepared, provider);
    out->problem = prepared->name_clash;
    hn_finding *by_table = HN_COPY(prepared->arena, hn_finding, out->findings, count);
    placer p = {prepared, out->findings, .places = HN_ARRAY(prepared->arena, place, count)};
    bool is_cpu = hn_is_cpu_provider(provider.name);
    if (loaded.problem) {
        hn_findings_fail_load(prepared, out, loaded.problem);
    } else if (is_cpu) {
        for (size_t i = 0; i < count; i++)
            out->findings[i] = (hn_finding){.by_runtime = true};
    } else {
        read_list(&p, loaded.placement);
        set_findings(&p);
    }
    for (size_t i = 0; i < count; i++)
        if (loaded.refusals[i])
            out->findings[i] = refused(by_table[i], loaded.refusals[i]);
    if (!loaded.problem)
        out->partitions = !is_cpu && groups_are_partitions(provider, &p, loaded.placement.groups)
                              ? loaded.placement.groups
                              : hn_count_partitions(prepared, out->findings);
    return HONE_OK;
}
