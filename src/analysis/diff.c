#include "analysis/diff.h"

#include <inttypes.h>
#include <math.h>

#include "analysis/costs.h"
#include "quant/scope.h"

typedef struct {
    hn_arena *arena;
    const hn_logger *logger;
    hn_model_changes *out;
    const char *scope; /* "" in the main graph, else such as "loop/body/" */
} differ;

static hn_change *note(const differ *d, hn_changes *list, hn_change_kind kind, const char *name,
                       const char *detail)
{
    HN_PUSH(d->arena, *list,
            (hn_change){kind, hn_format(d->arena, "%s%s", d->scope, name), .detail = detail});
    return &list->items[list->count - 1];
}

static const char *arrow(const differ *d, const char *before, const char *after)
{
    return hn_format(d->arena, "%s -> %s", before, after);
}

/* Either may be NULL, for absent. */
static void note_texts(const differ *d, hn_changes *list, const char *name, const char *before,
                       const char *after)
{
    if (!before != !after)
        note(d, list, after ? HN_PART_ADDED : HN_PART_REMOVED, name, after ? after : before);
    else if (before && !hn_streq(before, after))
        note(d, list, HN_PART_CHANGED, name, arrow(d, before, after));
}

/* Texts by name, such as the types of a graph's inputs. If a name comes twice, its last counts. */
typedef struct {
    hn_strings names; /* each once, in their order */
    hn_map texts;
    hn_text order; /* all names, between commas */
} listing;

static listing listing_new(const differ *d)
{
    return (listing){.texts = {.arena = d->arena}, .order = {.arena = d->arena}};
}

static void list_text(const differ *d, listing *all, const char *name, const char *text)
{
    void **slot = hn_map_slot(&all->texts, hn_bytes_of(name));
    if (!*slot)
        HN_PUSH(d->arena, all->names, name);
    *slot = (void *)text;
    hn_text_printf(&all->order, "%s%s", all->order.size ? ", " : "", name);
}

static void diff_listings(const differ *d, hn_changes *list, const char *kind, listing before,
                          listing after)
{
    size_t old_count = before.names.count;
    for (size_t i = 0; i < old_count + after.names.count; i++) {
        const char *name = i < old_count ? before.names.items[i] : after.names.items[i - old_count];
        const char *old = hn_map_get(&before.texts, hn_bytes_of(name));
        if (i < old_count || !old)
            note_texts(d, list, hn_format(d->arena, "%s %s", kind, name), old,
                       hn_map_get(&after.texts, hn_bytes_of(name)));
    }
}

static const char *number_text(const differ *d, int64_t number)
{
    return hn_format(d->arena, "%" PRId64, number);
}

static listing versions_of(const differ *d, hn_opsets opsets)
{
    listing all = listing_new(d);
    for (size_t i = 0; i < opsets.count; i++) {
        hn_opset opset = opsets.items[i];
        list_text(d, &all, *opset.domain ? opset.domain : "ai.onnx", number_text(d, opset.version));
    }
    return all;
}

static listing metadata_of(const differ *d, const hn_model *model)
{
    listing all = listing_new(d);
    for (size_t i = 0; i < model->metadata.count; i++)
        list_text(d, &all, model->metadata.items[i].key,
                  (const char *)model->metadata.items[i].value.data);
    return all;
}

static void list_type(const differ *d, listing *all, const hn_value *value, const hn_type *type)
{
    list_text(d, all, value->name, hn_type_string(d->arena, type ? type : &hn_unknown_type));
}

static listing inputs_of(const differ *d, const hn_graph *graph)
{
    listing all = listing_new(d);
    for (size_t i = 0; i < graph->inputs.count; i++) {
        const hn_declaration *input = &graph->inputs.items[i];
        if (!hn_constant(input->value))
            list_type(d, &all, input->value, input->type);
    }
    return all;
}

static listing outputs_of(const differ *d, const hn_graph *graph)
{
    listing all = listing_new(d);
    for (size_t i = 0; i < graph->outputs.count; i++)
        list_type(d, &all, graph->outputs.items[i]->use.value, graph->outputs.items[i]->type);
    return all;
}

static void diff_interface(const differ *d, const char *kind, listing before, listing after)
{
    size_t known = d->out->interface.count;
    diff_listings(d, &d->out->interface, kind, before, after);
    if (d->out->interface.count == known)
        note_texts(d, &d->out->interface, hn_format(d->arena, "%s order", kind),
                   hn_text_string(&before.order), hn_text_string(&after.order));
}

static const char *tensor_type(const differ *d, const hn_tensor *tensor)
{
    return hn_type_string(d->arena, hn_type_of_tensor(d->arena, tensor));
}

/* For tensors of one numeric type and shape. */
static const char *value_distance(const differ *d, const hn_tensor *a, const hn_tensor *b)
{
    enum { RUN = 1024 };
    double before[RUN], after[RUN], largest = 0;
    size_t different = 0;
    for (size_t first = 0; first < a->count; first += RUN) {
        size_t count = a->count - first < RUN ? a->count - first : RUN;
        hn_tensor_read_doubles(a, first, count, before);
        hn_tensor_read_doubles(b, first, count, after);
        for (size_t i = 0; i < count; i++) {
            if (before[i] == after[i] || (isnan(before[i]) && isnan(after[i])))
                continue;
            double gap = fabs(before[i] - after[i]);
            largest = isnan(gap) ? INFINITY : fmax(largest, gap);
            different++;
        }
    }
    if (!different)
        return "the bits of some values differ";
    return hn_format(d->arena, "%zu of %zu values differ, by up to %.3g", different, a->count,
                     largest);
}

/* NULL if there is none. */
static const char *tensor_change(const differ *d, const hn_tensor *a, const hn_tensor *b)
{
    if (hn_tensor_equal(a, b))
        return NULL;
    if (!hn_streq(tensor_type(d, a), tensor_type(d, b)))
        return arrow(d, tensor_type(d, a), tensor_type(d, b));
    bool is_numeric = hn_dtype_is_float(a->dtype) || hn_dtype_is_integer(a->dtype);
    return is_numeric || a->dtype == HN_BOOL ? value_distance(d, a, b) : "its values differ";
}

static const char *sparse_change(const differ *d, const hn_sparse *a, const hn_sparse *b)
{
    bool alike = a->rank == b->rank && hn_tensor_equal(a->indices, b->indices);
    for (int axis = 0; alike && axis < a->rank; axis++)
        alike = a->dims[axis] == b->dims[axis];
    return alike ? tensor_change(d, a->values, b->values) : "its shape or its indices differ";
}

static const char *weight_change(const differ *d, const hn_value *a, const hn_value *b)
{
    if (a->initializer && b->initializer)
        return tensor_change(d, a->initializer, b->initializer);
    if (a->sparse_initializer && b->sparse_initializer)
        return sparse_change(d, a->sparse_initializer, b->sparse_initializer);
    return a->initializer ? "dense -> sparse" : "sparse -> dense";
}

static void diff_weights(const differ *d, const hn_graph *before, const hn_graph *after)
{
    hn_map unpaired = {.arena = d->arena};
    HN_EACH_INITIALIZER (value, after)
        *hn_map_slot(&unpaired, hn_bytes_of(value->name)) = value;
    HN_EACH_INITIALIZER (value, before) {
        hn_cancel_point(d->logger);
        void **partner = hn_map_slot(&unpaired, hn_bytes_of(value->name));
        const char *change = *partner ? weight_change(d, value, *partner) : NULL;
        if (!*partner)
            note(d, &d->out->weights, HN_PART_REMOVED, value->name,
                 tensor_type(d, hn_stored_tensor(value)));
        else if (change)
            note(d, &d->out->weights, HN_PART_CHANGED, value->name, change);
        *partner = NULL;
    }
    HN_EACH_INITIALIZER (value, after) {
        if (hn_map_get(&unpaired, hn_bytes_of(value->name)))
            note(d, &d->out->weights, HN_PART_ADDED, value->name,
                 tensor_type(d, hn_stored_tensor(value)));
    }
}

static const char *attr_text(const differ *d, const hn_attr *attr)
{
    enum { MOST_SHOWN = 8 };
    if (!attr || attr->reference)
        return attr ? hn_format(d->arena, "@%s", attr->reference) : "unset";
    hn_text text = {.arena = d->arena};
    for (size_t i = 0; i < attr->count && i < MOST_SHOWN; i++) {
        hn_text_add(&text, i ? "," : "");
        if (attr->kind == HN_ATTR_INT || attr->kind == HN_ATTR_INTS)
            hn_text_printf(&text, "%lld", (long long)attr->ints[i]);
        else if (attr->kind == HN_ATTR_FLOAT || attr->kind == HN_ATTR_FLOATS)
            hn_text_printf(&text, "%.7g", (double)attr->floats[i]);
        else if (attr->kind == HN_ATTR_STRING || attr->kind == HN_ATTR_STRINGS)
            hn_text_printf(&text, "\"%.40s\"", (const char *)attr->strings[i].data);
        else
            return "set";
    }
    hn_text_add(&text, attr->count > MOST_SHOWN ? ",..." : attr->count ? "" : "empty");
    return hn_text_string(&text);
}

static void diff_graphs(const differ *d, const hn_graph *before, const hn_graph *after);

static void diff_within(const differ *d, const char *name, const hn_graph *before,
                        const hn_graph *after)
{
    differ inner = *d;
    inner.scope = hn_format(d->arena, "%s%s/", d->scope, name);
    diff_graphs(&inner, before, after);
}

/* NULL if there is none. What differs inside a subgraph is noted by itself. */
static const char *attr_change(const differ *d, const char *owner, const hn_attr *a,
                               const hn_attr *b)
{
    bool alike =
        a && b && a->kind == b->kind && a->count == b->count && !a->reference && !b->reference;
    if (alike && hn_attr_holds_graphs(a)) {
        for (size_t i = 0; i < a->count; i++)
            diff_within(d, hn_format(d->arena, "%s/%s", owner, a->name), a->graphs[i],
                        b->graphs[i]);
        return NULL;
    }
    if (alike && (a->kind == HN_ATTR_SPARSE || a->kind == HN_ATTR_SPARSES)) {
        const char *change = NULL;
        for (size_t i = 0; i < a->count && !change; i++)
            change = sparse_change(d, a->sparses[i], b->sparses[i]);
        return change;
    }
    if (alike && a->kind == HN_ATTR_TENSOR && a->count)
        return tensor_change(d, a->tensors[0], b->tensors[0]);
    const char *before = attr_text(d, a), *after = attr_text(d, b);
    if (!hn_streq(before, after))
        return arrow(d, before, after);
    return a && b && (a->reference || hn_attr_equal(a, b)) ? NULL : "its values differ";
}

static void add_change(hn_text *changes, const char *what, const char *change)
{
    if (change)
        hn_text_printf(changes, "%s%s: %s", changes->size ? "; " : "", what, change);
}

static void add_renaming(const differ *d, hn_text *changes, const char *what, const char *before,
                         const char *after)
{
    if (!hn_streq(before, after))
        add_change(changes, what, arrow(d, *before ? before : "none", *after ? after : "none"));
}

static void add_rewiring(const differ *d, hn_text *changes, const char *side, int index,
                         const hn_value *before, const hn_value *after)
{
    add_renaming(d, changes, hn_format(d->arena, "%s %d", side, index), before ? before->name : "",
                 after ? after->name : "");
}

typedef struct {
    const hn_attr *items;
    size_t count;
} attrs;

static const hn_attr *attr_named(attrs all, const char *name)
{
    for (size_t i = 0; i < all.count; i++) {
        if (hn_streq(all.items[i].name, name))
            return &all.items[i];
    }
    return NULL;
}

static void add_attr_changes(const differ *d, hn_text *changes, const char *owner, attrs before,
                             attrs after)
{
    for (size_t i = 0; i < before.count; i++) {
        const hn_attr *attr = &before.items[i];
        add_change(changes, attr->name, attr_change(d, owner, attr, attr_named(after, attr->name)));
    }
    for (size_t i = 0; i < after.count; i++) {
        const hn_attr *attr = &after.items[i];
        if (!attr_named(before, attr->name))
            add_change(changes, attr->name, attr_change(d, owner, NULL, attr));
    }
}

static void note_node(const differ *d, hn_change_kind kind, const hn_node *node, const char *detail)
{
    note(d, &d->out->nodes, kind, hn_quant_node_name(node), detail)->op =
        hn_operator_name(d->arena, node);
}

static void diff_node(const differ *d, const hn_node *a, const hn_node *b)
{
    hn_text changes = {.arena = d->arena};
    add_renaming(d, &changes, "overload", a->overload, b->overload);
    add_renaming(d, &changes, "name", a->name, b->name);
    for (int i = 0; i < a->input_count || i < b->input_count; i++)
        add_rewiring(d, &changes, "input", i, hn_input(a, i), hn_input(b, i));
    for (int i = 0; i < a->output_count || i < b->output_count; i++)
        add_rewiring(d, &changes, "output", i, hn_output(a, i), hn_output(b, i));
    add_attr_changes(d, &changes, hn_quant_node_name(a), (attrs){a->attrs, (size_t)a->attr_count},
                     (attrs){b->attrs, (size_t)b->attr_count});
    if (changes.size)
        note_node(d, HN_PART_CHANGED, a, hn_text_string(&changes));
}

enum { BY_NAME = 1, BY_OUTPUT = 2 };

/* What pairs nodes of one operator. NULL if this node has no such key. An empty name counts only
 * for a node that has no output either. */
static const char *key_of(const differ *d, int by, const hn_node *node)
{
    const hn_value *output = NULL;
    for (int i = 0; i < node->output_count && !output; i++)
        output = node->outputs[i];
    if (by & BY_OUTPUT ? !output : output && !*node->name)
        return NULL;
    return hn_format(d->arena, "%s %s %s", hn_operator_name(d->arena, node),
                     by & BY_OUTPUT ? output->name : "", by & BY_NAME ? node->name : "");
}

/* `partners` leads from a node of either graph to its partner. */
static void pair_nodes(const differ *d, int by, const hn_graph *before, const hn_graph *after,
                       hn_map *partners)
{
    hn_map offered = {.arena = d->arena};
    for (hn_node *node = after->last; node; node = node->prev) {
        const char *key = hn_map_get(partners, HN_KEY(node)) ? NULL : key_of(d, by, node);
        if (key)
            *hn_map_slot(&offered, hn_bytes_of(key)) = node;
    }
    HN_EACH_NODE (node, before) {
        const char *key = hn_map_get(partners, HN_KEY(node)) ? NULL : key_of(d, by, node);
        hn_node *partner = key ? hn_map_get(&offered, hn_bytes_of(key)) : NULL;
        if (partner && !hn_map_get(partners, HN_KEY(partner))) {
            *hn_map_slot(partners, HN_KEY(node)) = partner;
            *hn_map_slot(partners, HN_KEY(partner)) = node;
        }
    }
}

static void diff_nodes(const differ *d, const hn_graph *before, const hn_graph *after)
{
    hn_map partners = {.arena = d->arena};
    pair_nodes(d, BY_NAME | BY_OUTPUT, before, after, &partners);
    pair_nodes(d, BY_NAME, before, after, &partners);
    pair_nodes(d, BY_OUTPUT, before, after, &partners);
    HN_EACH_NODE (node, before) {
        const hn_node *partner = hn_map_get(&partners, HN_KEY(node));
        if (partner)
            diff_node(d, node, partner);
        else
            note_node(d, HN_PART_REMOVED, node, NULL);
    }
    HN_EACH_NODE (node, after) {
        if (!hn_map_get(&partners, HN_KEY(node)))
            note_node(d, HN_PART_ADDED, node, NULL);
    }
}

static void diff_graphs(const differ *d, const hn_graph *before, const hn_graph *after)
{
    diff_interface(d, "input", inputs_of(d, before), inputs_of(d, after));
    diff_interface(d, "output", outputs_of(d, before), outputs_of(d, after));
    diff_nodes(d, before, after);
    diff_weights(d, before, after);
}

static const char *function_name(const differ *d, const hn_function *function)
{
    return hn_format(d->arena, "function %s.%s%s%s", function->domain, function->name,
                     *function->overload ? ":" : "", function->overload);
}

static void diff_function(const differ *d, const hn_function *a, const hn_function *b)
{
    const char *name = function_name(d, a);
    hn_text changes = {.arena = d->arena};
    add_attr_changes(d, &changes, name, (attrs){a->attr_defaults.items, a->attr_defaults.count},
                     (attrs){b->attr_defaults.items, b->attr_defaults.count});
    if (changes.size)
        note(d, &d->out->header, HN_PART_CHANGED, name, hn_text_string(&changes));
    diff_listings(d, &d->out->header, hn_format(d->arena, "%s: opset", name),
                  versions_of(d, a->opsets), versions_of(d, b->opsets));
    diff_within(d, name, a->body, b->body);
}

static void diff_functions(const differ *d, const hn_model *before, const hn_model *after)
{
    hn_map unpaired = {.arena = d->arena};
    for (size_t i = 0; i < after->functions.count; i++) {
        hn_function *function = after->functions.items[i];
        *hn_map_slot(&unpaired, hn_bytes_of(function_name(d, function))) = function;
    }
    for (size_t i = 0; i < before->functions.count; i++) {
        const hn_function *function = before->functions.items[i];
        void **partner = hn_map_slot(&unpaired, hn_bytes_of(function_name(d, function)));
        if (*partner)
            diff_function(d, function, *partner);
        else
            note(d, &d->out->header, HN_PART_REMOVED, function_name(d, function), NULL);
        *partner = NULL;
    }
    for (size_t i = 0; i < after->functions.count; i++) {
        const char *name = function_name(d, after->functions.items[i]);
        if (hn_map_get(&unpaired, hn_bytes_of(name)))
            note(d, &d->out->header, HN_PART_ADDED, name, NULL);
    }
}

hn_model_changes hn_diff_models(hn_arena *arena, const hn_model *before, const hn_model *after,
                                const hn_logger *logger)
{
    hn_model_changes out = {0};
    differ d = {arena, logger, &out, .scope = ""};
    note_texts(&d, &out.header, "IR version", number_text(&d, before->ir_version),
               number_text(&d, after->ir_version));
    diff_listings(&d, &out.header, "opset", versions_of(&d, before->opsets),
                  versions_of(&d, after->opsets));
    diff_listings(&d, &out.header, "metadata", metadata_of(&d, before), metadata_of(&d, after));
    diff_graphs(&d, before->graph, after->graph);
    diff_functions(&d, before, after);
    return out;
}
