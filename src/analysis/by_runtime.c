/* Findings from where the runtime really places each node. It gives no reasons, so those come from
 * the provider's table where that agrees. */
#include "analysis/limits.h"
#include "analysis/loading.h"
#include "quant/grid.h"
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
static void read_list(placer *r, hn_node_placement placement)
{
    for (size_t i = 0; i < placement.nodes.count; i++) {
        hn_placed_node node = placement.nodes.items[i];
        size_t index = hn_tagged_node(node.name, r->prepared->nodes.count);
        ++*(node.taken ? &r->taken : &r->left);
        if (index == SIZE_MAX)
            ++*(node.taken ? &r->nameless_taken : &r->nameless_left);
        else if (r->places[index] != LEFT)
            r->places[index] = node.taken ? TAKEN : LEFT;
    }
    for (size_t i = 0; i < r->prepared->nodes.count; i++)
        r->op_places[r->prepared->nodes.items[i]->op][r->places[i]] = true;
}

/* What the runtime's basic rewrites remove, or merge into a neighbour. */
static bool may_vanish(const hn_node *node)
{
    return hn_is_among("Identity Dropout Add Sub Mul Div Sum Not Cast Relu Clip Pad Slice Expand "
                       "Shape Gather Concat Reshape Squeeze Unsqueeze Transpose "
                       "BatchNormalization QuantizeLinear DequantizeLinear",
                       node->op_type);
}

static place place_of(const placer *r, const hn_node *node)
{
    size_t index = node ? hn_prepared_index(r->prepared, node) : SIZE_MAX;
    return index == SIZE_MAX || r->prepared->folded[index] ? UNLISTED : r->places[index];
}

static place place_of_sources(const placer *r, const hn_node *node)
{
    place found = UNLISTED;
    for (int i = 0; !found && i < node->input_count; i++)
        found = hn_input(node, i) ? place_of(r, hn_input(node, i)->producer) : UNLISTED;
    return found;
}

static place place_of_readers(const placer *r, const hn_node *node)
{
    for (int i = 0; i < node->output_count; i++)
        for (const hn_use *use = node->outputs[i] ? node->outputs[i]->uses : NULL; use;
             use = use->next)
            if (place_of(r, use->node))
                return place_of(r, use->node);
    return UNLISTED;
}

/* For a node that is not on the list. UNLISTED if nothing tells yet. */
static place deduce(const placer *r, size_t index)
{
    const hn_node *node = r->prepared->nodes.items[index];
    if (!r->taken)
        return LEFT;
    if (place_of(r, node->graph->owner) == TAKEN)
        return TAKEN;
    if (!may_vanish(node)) {
        /* It repeats another node, and is computed once with that. */
        const bool *others = r->op_places[node->op];
        bool is_half = hn_input(node, 0) && hn_input(node, 0)->type->dtype == HN_FLOAT16;
        if (node->schema && !is_half && others[TAKEN] != others[LEFT])
            return others[TAKEN] ? TAKEN : LEFT;
        /* Its function body took its place; or it is one of the float16 nodes that the CPU
         * widens, which runtimes before 1.31 leave off the list. */
        if (r->nameless_left || (is_half && !r->nameless_taken))
            return r->nameless_taken && r->findings[index].support == HN_SUPPORTED ? TAKEN : LEFT;
        return TAKEN;
    }
    place before = place_of_sources(r, node), after = place_of_readers(r, node);
    bool joins_reader = node->op == HN_OP_Pad || hn_dequantizes(node);
    return after && (!before || joins_reader) ? after : before;
}

static hn_finding finding_at(hn_finding tabled, place where, const char *note)
{
    if (where == TAKEN)
        return (hn_finding){.detail = note, .by_runtime = true};
    if (tabled.support == HN_SUPPORTED || tabled.support == HN_UNDECIDED)
        tabled = (hn_finding){.reason = HN_REASON_DECLINED,
                              .detail = "the provider declined it, and gives no reason"};
    tabled.support = HN_PARTIAL;
    tabled.by_runtime = true;
    return tabled;
}

static void set_findings(placer *r)
{
    const hn_prepared *prepared = r->prepared;
    size_t count = prepared->nodes.count;
    const char **notes = HN_ARRAY(prepared->arena, const char *, count);
    for (size_t i = 0; i < count; i++) {
        if (r->places[i])
            continue;
        notes[i] = prepared->folded[i] ? HN_FOLDED_AT_LOAD : "the runtime rewrites it as it loads";
        r->places[i] = prepared->folded[i] ? TAKEN : deduce(r, i);
    }
    for (size_t i = count; i-- > 0;)
        r->places[i] = r->places[i] ? r->places[i] : deduce(r, i);
    for (size_t i = 0; i < count; i++)
        r->findings[i] = finding_at(r->findings[i], r->places[i] ? r->places[i] : TAKEN, notes[i]);
}

static hn_finding refused(hn_finding tabled, const char *message)
{
    if (tabled.support != HN_UNSUPPORTED)
        tabled = (hn_finding){HN_UNSUPPORTED, HN_REASON_LOAD, .detail = message};
    tabled.by_runtime = true;
    return tabled;
}

/* A provider with a kernel for each node takes each as a group of its own. */
static bool groups_are_partitions(hn_provider provider, const placer *r, size_t groups)
{
    const hn_known_provider *known = hn_known_provider_named(provider.name);
    return !known || known->compiles || groups < r->taken;
}

hone_status hn_findings_by_runtime(const hn_prepared *prepared, const hn_runtime *runtime,
                                   hn_provider provider, hn_provider_findings *out, hone_error *err)
{
    hn_load_result loaded;
    HN_TRY(hn_try_loading(prepared, runtime, provider, &loaded, err));
    size_t count = prepared->nodes.count;
    *out = hn_findings_by_table(prepared, provider);
    out->problem = prepared->name_clash;
    hn_finding *tabled = HN_COPY(prepared->arena, hn_finding, out->findings, count);
    placer r = {prepared, out->findings, .places = HN_ARRAY(prepared->arena, place, count)};
    bool is_cpu = hn_is_cpu_provider(provider.name);
    if (loaded.problem) {
        hn_findings_fail_load(prepared, out, loaded.problem);
    } else if (is_cpu) {
        for (size_t i = 0; i < count; i++)
            out->findings[i] = (hn_finding){.by_runtime = true};
    } else {
        read_list(&r, loaded.placement);
        set_findings(&r);
    }
    for (size_t i = 0; i < count; i++)
        if (loaded.refusals[i])
            out->findings[i] = refused(tabled[i], loaded.refusals[i]);
    if (!loaded.problem)
        out->partitions = !is_cpu && groups_are_partitions(provider, &r, loaded.placement.groups)
                              ? loaded.placement.groups
                              : hn_count_partitions(prepared, out->findings);
    return HONE_OK;
}
