/* What differs between two models. Parts are paired by name, so their order does not count. */
#include <math.h>

#include "analysis/costs.h"
#include "commands/inspect/inspect.h"

typedef struct {
    hn_arena *arena;
    const hn_logger *logger;
    json_t *header, *interface, *nodes, *weights;
    const char *scope; /* "" in the main graph, else such as "loop/body/" */
} differ;

static json_t *note(const differ *d, json_t *list, const char *change, const char *name,
                    const char *detail)
{
    json_t *entry = hn_put_object(list, NULL);
    hn_put_string(entry, "change", change);
    hn_put_string(entry, "name", hn_format(d->arena, "%s%s", d->scope, name));
    hn_put_string(entry, "detail", detail);
    return entry;
}

static const char *arrow(const differ *d, const char *before, const char *after)
{
    return hn_format(d->arena, "%s -> %s", before, after);
}

/* Either may be NULL, for absent. */
static void note_texts(const differ *d, json_t *list, const char *name, const char *before,
                       const char *after)
{
    if (!before != !after)
        note(d, list, after ? "added" : "removed", name, after ? after : before);
    else if (before && !hn_streq(before, after))
        note(d, list, "changed", name, arrow(d, before, after));
}

static const char *member_text(const differ *d, const json_t *object, const char *key)
{
    const json_t *value = hn_get(object, key);
    if (json_is_integer(value))
        return hn_format(d->arena, "%lld", (long long)json_integer_value(value));
    return json_string_value(value);
}

static void diff_members(const differ *d, json_t *list, const char *kind, json_t *before,
                         json_t *after)
{
    const char *key;
    json_t *value;
    json_object_foreach (before, key, value)
        note_texts(d, list, hn_format(d->arena, "%s %s", kind, key), member_text(d, before, key),
                   member_text(d, after, key));
    json_object_foreach (after, key, value) {
        if (!hn_get(before, key))
            note_texts(d, list, hn_format(d->arena, "%s %s", kind, key), NULL,
                       member_text(d, after, key));
    }
}

/* The inputs or the outputs of a graph. */
typedef struct {
    json_t *types; /* by name */
    hn_text order;
} ports;

static void add_port(const differ *d, ports *p, const hn_value *value, const hn_type *type)
{
    hn_put_string(p->types, value->name, hn_type_string(d->arena, type ? type : &hn_unknown_type));
    hn_text_printf(&p->order, "%s%s", p->order.size ? ", " : "", value->name);
}

static ports inputs_of(const differ *d, const hn_graph *graph)
{
    ports p = {hn_document_new(d->arena), {.arena = d->arena}};
    for (size_t i = 0; i < graph->inputs.count; i++) {
        const hn_declaration *input = &graph->inputs.items[i];
        if (!hn_constant(input->value))
            add_port(d, &p, input->value, input->type);
    }
    return p;
}

static ports outputs_of(const differ *d, const hn_graph *graph)
{
    ports p = {hn_document_new(d->arena), {.arena = d->arena}};
    for (size_t i = 0; i < graph->outputs.count; i++)
        add_port(d, &p, graph->outputs.items[i]->use.value, graph->outputs.items[i]->type);
    return p;
}

static void diff_ports(const differ *d, const char *kind, ports before, ports after)
{
    size_t known = json_array_size(d->interface);
    diff_members(d, d->interface, kind, before.types, after.types);
    if (json_array_size(d->interface) == known)
        note_texts(d, d->interface, hn_format(d->arena, "%s order", kind),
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
        void **twin = hn_map_slot(&unpaired, hn_bytes_of(value->name));
        const char *change = *twin ? weight_change(d, value, *twin) : NULL;
        if (!*twin)
            note(d, d->weights, "removed", value->name, tensor_type(d, hn_stored_tensor(value)));
        else if (change)
            note(d, d->weights, "changed", value->name, change);
        *twin = NULL;
    }
    HN_EACH_INITIALIZER (value, after) {
        if (hn_map_get(&unpaired, hn_bytes_of(value->name)))
            note(d, d->weights, "added", value->name, tensor_type(d, hn_stored_tensor(value)));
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

static const char *node_name(const hn_node *node)
{
    return *node->name || !hn_output(node, 0) ? node->name : hn_output(node, 0)->name;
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
    if (alike && (a->kind == HN_ATTR_GRAPH || a->kind == HN_ATTR_GRAPHS)) {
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

static void note_node(const differ *d, const char *change, const hn_node *node, const char *detail)
{
    hn_put_string(note(d, d->nodes, change, node_name(node), detail), "operator",
                  hn_operator_name(d->arena, node));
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
    for (int i = 0; i < a->attr_count; i++) {
        const hn_attr *attr = &a->attrs[i];
        add_change(&changes, attr->name,
                   attr_change(d, node_name(a), attr, hn_attr_find(b, attr->name)));
    }
    for (int i = 0; i < b->attr_count; i++) {
        const hn_attr *attr = &b->attrs[i];
        if (!hn_attr_find(a, attr->name))
            add_change(&changes, attr->name, attr_change(d, node_name(a), NULL, attr));
    }
    if (changes.size)
        note_node(d, "changed", a, hn_text_string(&changes));
}

/* What pairs nodes of one operator. NULL if this node has no such key. */
typedef const char *node_key(const differ *d, const hn_node *node);

static const char *by_output(const differ *d, const hn_node *node)
{
    for (int i = 0; i < node->output_count; i++) {
        if (hn_output(node, i))
            return hn_format(d->arena, "%s %s", hn_operator_name(d->arena, node),
                             hn_output(node, i)->name);
    }
    return NULL;
}

static const char *by_name(const differ *d, const hn_node *node)
{
    bool has_key = *node->name || !by_output(d, node);
    return has_key ? hn_format(d->arena, "%s %s", hn_operator_name(d->arena, node), node->name)
                   : NULL;
}

static const char *by_both(const differ *d, const hn_node *node)
{
    const char *output = by_output(d, node);
    return output ? hn_format(d->arena, "%s %s", output, node->name) : NULL;
}

/* `twins` leads from a node of either graph to its twin. */
static void pair_nodes(const differ *d, node_key *key_of, const hn_graph *before,
                       const hn_graph *after, hn_map *twins)
{
    hn_map offered = {.arena = d->arena};
    for (hn_node *node = after->last; node; node = node->prev) {
        const char *key = hn_map_get(twins, HN_KEY(node)) ? NULL : key_of(d, node);
        if (key)
            *hn_map_slot(&offered, hn_bytes_of(key)) = node;
    }
    HN_EACH_NODE (node, before) {
        const char *key = hn_map_get(twins, HN_KEY(node)) ? NULL : key_of(d, node);
        hn_node *twin = key ? hn_map_get(&offered, hn_bytes_of(key)) : NULL;
        if (twin && !hn_map_get(twins, HN_KEY(twin))) {
            *hn_map_slot(twins, HN_KEY(node)) = twin;
            *hn_map_slot(twins, HN_KEY(twin)) = node;
        }
    }
}

static void diff_nodes(const differ *d, const hn_graph *before, const hn_graph *after)
{
    hn_map twins = {.arena = d->arena};
    pair_nodes(d, by_both, before, after, &twins);
    pair_nodes(d, by_name, before, after, &twins);
    pair_nodes(d, by_output, before, after, &twins);
    HN_EACH_NODE (node, before) {
        const hn_node *twin = hn_map_get(&twins, HN_KEY(node));
        if (twin)
            diff_node(d, node, twin);
        else
            note_node(d, "removed", node, NULL);
    }
    HN_EACH_NODE (node, after) {
        if (!hn_map_get(&twins, HN_KEY(node)))
            note_node(d, "added", node, NULL);
    }
}

static void diff_graphs(const differ *d, const hn_graph *before, const hn_graph *after)
{
    diff_ports(d, "input", inputs_of(d, before), inputs_of(d, after));
    diff_ports(d, "output", outputs_of(d, before), outputs_of(d, after));
    diff_nodes(d, before, after);
    diff_weights(d, before, after);
}

static const char *function_name(const differ *d, const hn_function *function)
{
    return hn_format(d->arena, "function %s.%s%s%s", function->domain, function->name,
                     *function->overload ? ":" : "", function->overload);
}

static const hn_attr *default_of(const hn_function *function, const char *name)
{
    for (size_t i = 0; i < function->attr_defaults.count; i++) {
        if (hn_streq(function->attr_defaults.items[i].name, name))
            return &function->attr_defaults.items[i];
    }
    return NULL;
}

static json_t *imports_of(const differ *d, const hn_function *function)
{
    json_t *imports = hn_document_new(d->arena);
    for (size_t i = 0; i < function->opsets.count; i++) {
        const hn_opset *opset = &function->opsets.items[i];
        hn_put_int(imports, *opset->domain ? opset->domain : "ai.onnx", opset->version);
    }
    return imports;
}

static void diff_function(const differ *d, const hn_function *a, const hn_function *b)
{
    const char *name = function_name(d, a);
    hn_text changes = {.arena = d->arena};
    for (size_t i = 0; i < a->attr_defaults.count; i++) {
        const hn_attr *attr = &a->attr_defaults.items[i];
        add_change(&changes, attr->name, attr_change(d, name, attr, default_of(b, attr->name)));
    }
    for (size_t i = 0; i < b->attr_defaults.count; i++) {
        const hn_attr *attr = &b->attr_defaults.items[i];
        if (!default_of(a, attr->name))
            add_change(&changes, attr->name, attr_change(d, name, NULL, attr));
    }
    if (changes.size)
        note(d, d->header, "changed", name, hn_text_string(&changes));
    diff_members(d, d->header, hn_format(d->arena, "%s: opset", name), imports_of(d, a),
                 imports_of(d, b));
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
        void **twin = hn_map_slot(&unpaired, hn_bytes_of(function_name(d, function)));
        if (*twin)
            diff_function(d, function, *twin);
        else
            note(d, d->header, "removed", function_name(d, function), NULL);
        *twin = NULL;
    }
    for (size_t i = 0; i < after->functions.count; i++) {
        const char *name = function_name(d, after->functions.items[i]);
        if (hn_map_get(&unpaired, hn_bytes_of(name)))
            note(d, d->header, "added", name, NULL);
    }
}

void hn_diff(const hn_model *model, const hn_model *other, const hn_options *options,
             json_t *result)
{
    json_t *before = hn_put_object(result, "before"), *after = hn_put_object(result, "after");
    hn_summarize(model, options, before);
    hn_summarize(other, options, after);
    hn_put_bool(result, "list_all", options->nodes);

    json_t *lists = hn_put_object(result, "differences");
    differ d = {.arena = hn_arena_new(), .logger = &options->logger, .scope = ""};
    d.header = hn_put_array(lists, "header");
    d.interface = hn_put_array(lists, "interface");
    d.nodes = hn_put_array(lists, "nodes");
    d.weights = hn_put_array(lists, "weights");
    note_texts(&d, d.header, "IR version", member_text(&d, before, "ir_version"),
               member_text(&d, after, "ir_version"));
    diff_members(&d, d.header, "opset", hn_get(before, "opsets"), hn_get(after, "opsets"));
    diff_members(&d, d.header, "metadata", hn_get(before, "metadata"), hn_get(after, "metadata"));
    diff_graphs(&d, model->graph, other->graph);
    diff_functions(&d, model, other);
    hn_put_bool(result, "passed",
                !json_array_size(d.header) && !json_array_size(d.interface) &&
                    !json_array_size(d.nodes) && !json_array_size(d.weights));
    hn_arena_free(d.arena);
}
