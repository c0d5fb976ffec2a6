#include "quant/kernels/kernels.h"

#include <inttypes.h>

#include "format/format.h"
#include "ir/order.h"
#include "quant/kernels/steps.h"

static void drop_unread(hn_value *value)
{
    hn_node *node = value && !value->removed ? value->producer : NULL;
    if (!node || node->subgraphs) {
        hn_drop_constant(value);
    } else if (!hn_node_is_used(node)) {
        for (int i = 0; i < node->input_count; i++)
            hn_read_instead(node, i, NULL);
        hn_node_remove(node);
    }
}

void hn_read_instead(hn_node *node, int index, hn_value *value)
{
    hn_value *old = hn_input(node, index);
    if (old == value)
        return;
    hn_node_set_input(node, index, value);
    drop_unread(old);
}

typedef HN_VEC(hn_node *) node_list;

static void fuse(hn_arena *arena, hn_model *model)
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

hone_status hn_finish_kernels(hn_arena *scratch, hn_model *model, hone_error *err)
{
    fuse(scratch, model);
    HN_TRY(hn_graph_sort(model->graph, err));
    return add_functions(scratch, model, err);
}
