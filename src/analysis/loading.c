#include "analysis/loading.h"

#include "ir/clone.h"
#include "runtime/catalog.h"
#include "runtime/load_error.h"

/* Each load finds one kind of refused node. */
enum { MOST_LOADS = 64 };

/* An input of the model stands in for each output. False if one's type is not known. */
static bool cut_out(hn_node *node, const hn_node *inferred)
{
    hn_model *model = node->graph->model;
    for (int i = 0; i < node->output_count; i++) {
        hn_value *old = node->outputs[i];
        if (!old || !old->uses)
            continue;
        const hn_type *type = inferred->outputs[i]->type;
        if (!type->dtype && !type->inner)
            return false;
        hn_value *input = hn_value_new(model->graph, hn_model_fresh_name(model, old->name));
        hn_graph_add_input(model->graph, input, type);
        hn_value_redirect_readers(old, input);
        if (!old->uses)
            continue;
        hn_node *identity = hn_node_new(node->graph, node, HN_OP_Identity, 1, 1);
        identity->name = hn_format(model->arena, "%s%d", node->name, i);
        hn_node_set_input(identity, 0, input);
        hn_node_set_output(node, i, NULL);
        hn_node_set_output(identity, 0, old);
    }
    hn_node_remove(node);
    return true;
}

/* NULL if a refused node cannot be cut out. */
static hn_model *tagged_copy(hn_arena *arena, const hn_prepared *prepared,
                             const hn_load_result *loaded)
{
    hn_model *copy = hn_model_clone_in(arena, prepared->model);
    HN_VEC(hn_node *) nodes = {0};
    HN_EACH_NODE_DEEP (node, copy->graph) {
        node->name = hn_node_tag(copy->arena, nodes.count);
        HN_PUSH(arena, nodes, node);
    }
    for (size_t i = nodes.count; i-- > 0;)
        if (loaded->refusals[i] && !cut_out(nodes.items[i], prepared->nodes.items[i]))
            return NULL;
    return copy;
}

static bool same_types(const hn_value *a, const hn_value *b)
{
    return a && b ? a->type->kind == b->type->kind && a->type->dtype == b->type->dtype : a == b;
}

static bool need_one_kernel(const hn_node *a, const hn_node *b)
{
    bool same = hn_streq(a->op_type, b->op_type) && hn_streq(a->domain, b->domain) &&
                a->input_count == b->input_count && a->output_count == b->output_count;
    for (int i = 0; same && i < a->input_count; i++)
        same = same_types(hn_input(a, i), hn_input(b, i));
    for (int i = 0; same && i < a->output_count; i++)
        same = same_types(hn_output(a, i), hn_output(b, i));
    return same;
}

/* False if the error names no node that is still there. */
static bool note_refusal(const hn_prepared *prepared, hn_load_error error, hn_load_result *loaded)
{
    if (error.node == SIZE_MAX || loaded->refusals[error.node])
        return false;
    loaded->refusals[error.node] = error.message;
    for (size_t i = 0; error.lacks_kernel && i < prepared->nodes.count; i++)
        if (need_one_kernel(prepared->nodes.items[error.node], prepared->nodes.items[i]))
            loaded->refusals[i] = "the runtime has no kernel for it";
    return true;
}

/* Providers choose their nodes after the runtime's basic rewrites, and so does this load. */
static hone_status load(hn_arena *scratch, const hn_prepared *prepared, const hn_model *model,
                        const hn_runtime *runtime, hn_provider provider, hn_load_result *out,
                        hone_error *err)
{
    hn_session_options options = {.optimize = true,
                                  .ceiling = provider.name ? HN_UP_TO_BASIC : HN_UP_TO_ALL,
                                  .threads = 1,
                                  .provider = provider,
                                  .any_placement = true,
                                  .strict_ir = true};
    hn_session *session;
    HN_TRY(hn_session_open(scratch, runtime, model, options, &session, err));
    return provider.name ? hn_session_placement(session, prepared->arena, &out->placement, err)
                         : HONE_OK;
}

hone_status hn_try_loading(const hn_prepared *prepared, const hn_runtime *runtime,
                           hn_provider provider, hn_load_result *out, hone_error *err)
{
    *out = (hn_load_result){.refusals =
                                HN_ARRAY(prepared->arena, const char *, prepared->nodes.count)};
    if (hn_is_cpu_provider(provider.name))
        provider = (hn_provider){0};
    hn_load_error error = {0};
    for (int loads = 0; loads < MOST_LOADS; loads++) {
        hone_error why;
        hn_arena *scratch = hn_arena_new();
        const hn_model *model = tagged_copy(scratch, prepared, out);
        hone_status status = model ? load(scratch, prepared, model, runtime, provider, out, &why)
                                   : HONE_ERROR_RUNTIME;
        hn_arena_free(scratch);
        if (status == HONE_OK)
            return HONE_OK;
        if (status == HONE_ERROR_NO_RUNTIME)
            return hn_fail(err, status, "%s", why.message);
        if (model)
            error = hn_load_error_read(prepared->arena, why.message, prepared->nodes.items,
                                       prepared->nodes.count);
        if (!model || !note_refusal(prepared, error, out))
            break;
    }
    out->problem = error.message;
    return HONE_OK;
}
