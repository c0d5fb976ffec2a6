#include "quant/kernels/kernels.h"

#include <inttypes.h>

#include "format/format.h"
#include "ir/order.h"
#include "quant/kernels/layout.h"
#include "quant/kernels/steps.h"

typedef HN_VEC(hn_node *) node_list;

static void fuse_transformer(hn_arena *arena, hn_model *model)
{
    node_list attentions = {0}, linears = {0};
    HN_EACH_NODE_DEEP (node, model->graph) {
        if (node->op == HN_OP_MS_MultiHeadAttention)
            HN_PUSH(arena, attentions, node);
        else if (hn_is_linear(node))
            HN_PUSH(arena, linears, node);
    }
    for (size_t i = 0; i < attentions.count; i++)
        hn_fuse_attention(attentions.items[i]);
    for (size_t i = 0; i < linears.count; i++)
        hn_fuse_activation(linears.items[i]);
    hn_map joined = {.arena = arena};
    for (size_t i = 0; i < linears.count; i++)
        if (!linears.items[i]->removed)
            hn_fuse_siblings(linears.items[i], &joined);
    HN_KEEP_IF(linears, i, !linears.items[i]->removed);
    for (size_t i = 0; i < linears.count; i++)
        hn_fuse_residual(linears.items[i]);
    for (size_t i = 0; i < linears.count; i++)
        hn_fuse_input(linears.items[i]);
}

/* Nodes whose functions read alike share one, and so a type. */
static hone_status add_functions(hn_arena *arena, hn_model *model, hone_error *err)
{
    hn_map types = {.arena = arena}, counts = {.arena = arena};
    hn_text all = {.arena = arena};
    HN_EACH_NODE_DEEP (node, model->graph) {
        if (!hn_streq(node->domain, HK_DOMAIN))
            continue;
        hn_attr_set_int(node, "version", HK_VERSION);
        const char *text = hn_function_text(arena, node);
        void **type = hn_map_slot(&types, hn_bytes_of(text));
        if (!*type) {
            void **slot = hn_map_slot(&counts, hn_bytes_of(node->op_type));
            int *count = *slot = *slot ? *slot : HN_NEW(arena, int);
            if (++*count > HK_FORMS)
                return hn_fail(err, HONE_ERROR_DATA, "it has over %d kinds of %s", HK_FORMS,
                               node->op_type);
            *type = hn_format(model->arena, "%s%d", node->op_type, *count);
            hn_text_printf(&all,
                           "<domain: \"" HK_DOMAIN "\", opset_import: [\"\" : %" PRId64 "]>\n%s %s",
                           hn_graph_opset(model->graph, HN_DOMAIN_ONNX), (char *)*type, text);
        }
        node->op_type = *type;
    }
    if (all.size == 0)
        return HONE_OK;
    hn_model_import(model, HK_DOMAIN, HK_VERSION);
    return hn_model_parse_functions(model, hn_text_bytes(&all), err);
}

hone_status hn_finish_kernels(const hn_quant_job *job, hn_model *model, const hn_regions *regions,
                              hone_error *err)
{
    hn_emit_convs(job, regions);
    HN_TRY(hn_graph_sort(model->graph, err));
    HN_EACH_GRAPH (graph, model->graph)
        hn_move_channels_last(job->arena, graph, regions);
    if (job->recipe->mode != HN_QUANT_NONE)
        fuse_transformer(job->arena, model);
    HN_TRY(hn_graph_sort(model->graph, err));
    return add_functions(job->arena, model, err);
}
