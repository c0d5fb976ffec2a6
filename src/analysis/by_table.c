/* Findings that need neither a runtime nor a device. */
#include <inttypes.h>

#include "analysis/limits.h"
#include "ir/check.h"
#include "ir/context.h"
#include "measure/lookup.h"
#include "runtime/catalog.h"

typedef struct {
    const hn_prepared *prepared;
    hn_arena *arena;
    hn_provider provider;
    const char *word; /* that --ep takes for it */
    hn_limits limits;
    hn_finding *findings;
} checker;

static hn_dtype dtype_of(const hn_value *value)
{
    return value && value->type->kind == HN_TYPE_TENSOR ? value->type->dtype : HN_UNDEFINED;
}

/* Of its activations, if it lies between DequantizeLinear and QuantizeLinear. */
static hn_dtype quantized_type(const hn_node *node)
{
    const hn_value *x = hn_input(node, 0), *y = hn_output(node, 0);
    if (hn_quantizes(node) || hn_dequantizes(node))
        return dtype_of(hn_quantizes(node) ? y : x);
    if (!x || !y || !hn_dequantizes(x->producer))
        return HN_UNDEFINED;
    return dtype_of(hn_input(x->producer, 0));
}

static hn_support_answer ask(const checker *c, hn_provider provider, const hn_node *node)
{
    hn_dtype *inputs = HN_ARRAY(c->arena, hn_dtype, node->input_count);
    hn_dtype *outputs = HN_ARRAY(c->arena, hn_dtype, node->output_count);
    for (int i = 0; i < node->input_count; i++)
        inputs[i] = dtype_of(hn_input(node, i));
    for (int i = 0; i < node->output_count; i++)
        outputs[i] = dtype_of(hn_output(node, i));
    return hn_support_ask(
        &(hn_support_query){provider.name, provider.device, node->domain, node->op_type,
                            hn_graph_opset(node->graph, node->domain), inputs, outputs,
                            node->input_count, node->output_count, quantized_type(node)});
}

static const char *describe(const checker *c, const hn_node *node, hn_support_answer answer)
{
    bool no = answer.support == HN_SUPPORT_NO;
    int64_t opset = hn_graph_opset(node->graph, node->domain);
    const char *lead = no ? "it does not take" : "the table is silent on";
    switch (answer.reason) {
    case HN_REASON_OPERATOR:
        return no ? "it lacks this operator" : "the table is silent on this operator";
    case HN_REASON_OPSET:
        return hn_format(c->arena, "%s this operator at opset %" PRId64, lead, opset);
    case HN_REASON_TYPE:
        return hn_format(c->arena, "%s %s", lead, hn_dtype_name(answer.dtype));
    case HN_REASON_MISSING_QDQ:
        return "it takes this operator only between DequantizeLinear and QuantizeLinear";
    default:
        return "there is no table for this provider and device";
    }
}

static hn_finding finding_of(const checker *c, const hn_node *node, hn_support_answer answer)
{
    if (answer.support == HN_SUPPORT_YES)
        return (hn_finding){.detail = answer.way == HN_WAY_EXPANDED  ? "it runs as its parts"
                                      : answer.way == HN_WAY_WIDENED ? "it runs in float32"
                                                                     : NULL};
    hn_finding found = {answer.support == HN_SUPPORT_NO ? HN_PARTIAL : HN_UNDECIDED, answer.reason,
                        .detail = describe(c, node, answer)};
    if (answer.reason == HN_REASON_MISSING_QDQ)
        found.fix = hn_format(c->arena, "run `hone quantize --ep %s`", c->word);
    else if (!*hn_domain_canonical(node->domain) &&
             answer.nearest_opset > hn_graph_opset(node->graph, node->domain))
        found.fix = hn_format(c->arena, "run `hone optimize --opset %d`", answer.nearest_opset);
    return found;
}

/* So that the command can be pasted into a shell. */
static void add_flag(hn_text *flags, const char *flag, const char *name)
{
    bool is_plain = true;
    for (const char *at = name; *at; at++)
        is_plain &= hn_is_letter(*at) || hn_is_digit(*at) || strchr("_-./:+", *at);
    hn_text_printf(flags, " --%s %s", flag, is_plain ? "" : "'");
    for (const char *at = name; *at; at++)
        hn_text_append(flags, *at == '\'' ? "'\\''" : at, *at == '\'' ? strlen("'\\''") : 1);
    hn_text_add(flags, is_plain ? "=" : "'=");
}

static void add_shape_flag(hn_text *flags, const hn_value *input)
{
    hn_shape shape = input->type->shape;
    add_flag(flags, "shape", input->name);
    for (int i = 0; i < shape.rank; i++) {
        hn_text_add(flags, i ? "x" : "");
        if (hn_dim_is_const(shape.dims[i]))
            hn_text_printf(flags, "%" PRId64, shape.dims[i].constant);
        else
            hn_text_add(flags, i ? "N" : "1");
    }
}

/* The flags that fix every size that the inputs leave open, or NULL if they leave none. */
static const char *sizes_fix(const checker *c)
{
    const hn_graph *graph = c->prepared->model->graph;
    hn_text flags = {.arena = c->arena};
    hn_map named = {.arena = c->arena};
    for (size_t i = 0; i < graph->inputs.count; i++) {
        hn_value *input = graph->inputs.items[i].value;
        hn_shape shape = input->type->shape;
        bool nameless = false;
        for (int k = 0; k < shape.rank; k++)
            nameless |= !hn_dim_is_const(shape.dims[k]) && !hn_dim_name(shape.dims[k]);
        if (nameless)
            add_shape_flag(&flags, input);
        for (int k = 0; !nameless && k < shape.rank; k++) {
            const char *name = hn_dim_name(shape.dims[k]);
            if (!name || hn_map_get(&named, hn_bytes_of(name)))
                continue;
            *hn_map_slot(&named, hn_bytes_of(name)) = input;
            add_flag(&flags, "dim", name);
            hn_text_add(&flags, k ? "N" : "1");
        }
    }
    return flags.size ? hn_format(c->arena, "run `hone optimize%s`", hn_text_string(&flags)) : NULL;
}

static hn_finding check_context(const checker *c, const hn_node *node)
{
    const char *source = hn_attr_string(node, "source");
    if (hn_is_cpu_provider(c->provider.name) || (*source && !hn_contains_nocase(source, c->word)))
        return (hn_finding){HN_UNSUPPORTED, HN_REASON_OPERATOR,
                            .detail = hn_format(c->arena, "it was compiled for %s",
                                                *source ? source : "another provider")};
    if (!*source)
        return (hn_finding){HN_UNDECIDED, HN_REASON_OPERATOR,
                            .detail = "it does not say which provider compiled it"};
    return (hn_finding){.detail = "it was compiled for this provider"};
}

static bool is_erf_of_gelu(const hn_node *node)
{
    if (node->op != HN_OP_Erf)
        return false;
    const hn_node *before = hn_input(node, 0)->producer, *after = hn_sole_reader(node->outputs[0]);
    while (hn_quantizes(before) || hn_dequantizes(before))
        before = hn_input(before, 0)->producer;
    while (hn_quantizes(after) || hn_dequantizes(after))
        after = hn_sole_reader(after->outputs[0]);
    return HN_IS_ONE_OF(before, HN_OP_Div, HN_OP_Mul) && HN_IS_ONE_OF(after, HN_OP_Add, HN_OP_Mul);
}

/* HN_PARTIAL stands for any no, whatever the CPU makes of the node. */
static hn_finding check_for(const checker *c, hn_provider provider, hn_limits limits,
                            const hn_node *node, hn_support_way *way)
{
    hn_support_answer answer = limits.fuses_gelu && is_erf_of_gelu(node)
                                   ? (hn_support_answer){.support = HN_SUPPORT_YES}
                                   : ask(c, provider, node);
    *way = answer.way;
    hn_finding found = finding_of(c, node, answer);
    if (found.support == HN_PARTIAL)
        return found;
    hn_finding limited = hn_check_limits(c->prepared, limits, node);
    return limited.support == HN_SUPPORTED ? found : limited;
}

static hn_finding check_node(const checker *c, size_t index)
{
    const hn_node *node = c->prepared->nodes.items[index];
    hone_error why;
    if (hn_is_context(node))
        return check_context(c, node);
    if (hn_model_function(c->prepared->model, node) && !node->schema)
        return (hn_finding){HN_UNDECIDED, HN_REASON_OPERATOR,
                            .detail = "it calls a function that hone cannot inline"};
    if (node->schema && !*hn_op_domain(node->op) && hn_node_check_types(node, &why) != HONE_OK)
        return (hn_finding){HN_UNSUPPORTED, HN_REASON_TYPE,
                            .detail = hn_strdup(c->arena, why.message)};

    hn_provider cpu = {.name = HN_CPU_PROVIDER};
    hn_support_way cpu_way, way;
    hn_finding on_cpu = check_for(c, cpu, hn_limits_of(cpu), node, &cpu_way), found = on_cpu;
    if (!hn_is_cpu_provider(c->provider.name)) {
        if (c->prepared->folded[index] && on_cpu.support == HN_SUPPORTED)
            return (hn_finding){.detail = HN_FOLDED_AT_LOAD};
        found = check_for(c, c->provider, c->limits, node, &way);
    }
    if (found.support == HN_PARTIAL && on_cpu.support == HN_PARTIAL)
        found.support = HN_UNSUPPORTED;
    /* The provider is then offered the parts, of which the tables say nothing. */
    else if (found.reason == HN_REASON_OPERATOR && cpu_way == HN_WAY_EXPANDED)
        found = (hn_finding){HN_UNDECIDED, HN_REASON_OPERATOR,
                             .detail = "it lacks this operator, but may take its parts"};
    return found;
}

static hn_finding *finding_for(const checker *c, const hn_node *node)
{
    return &c->findings[hn_prepared_index(c->prepared, node)];
}

static bool is_left(const checker *c, const hn_node *node)
{
    return node && !hn_quantizes(node) && !hn_dequantizes(node) &&
           finding_for(c, node)->support == HN_PARTIAL;
}

/* Each reader gets a DequantizeLinear of its own, so one that is left is enough to fall back. */
static bool serves_a_left_node(const checker *c, const hn_node *node)
{
    if (hn_quantizes(node)) {
        const hn_node *source = hn_input(node, 0)->producer;
        return is_left(c, source) && quantized_type(source);
    }
    HN_EACH_USE (use, node->outputs[0])
        if (is_left(c, use->node) && quantized_type(use->node))
            return true;
    return false;
}

static bool is_at_boundary(const hn_node *node)
{
    if (node->graph->owner)
        return false;
    return hn_quantizes(node) ? hn_input(node, 0)->is_input : node->outputs[0]->output_count > 0;
}

static void check_qdq(const checker *c, const hn_node *node)
{
    hn_finding *found = finding_for(c, node);
    if (found->support != HN_SUPPORTED || c->prepared->folded[found - c->findings])
        return;
    if (c->limits.groups_qdq && serves_a_left_node(c, node))
        *found = (hn_finding){HN_PARTIAL, HN_REASON_NEIGHBOR,
                              .detail = "it goes with a quantized node that falls back"};
    else if (c->limits.leaves_boundary_qdq && is_at_boundary(node))
        *found = (hn_finding){HN_PARTIAL, HN_REASON_BOUNDARY,
                              "it leaves the model's inputs and outputs to the CPU to convert",
                              .fix = "pass `--ep-options " HN_KEEP_BOUNDARY_QDQ "`"};
}

/* What makes the runtime refuse a model whatever its nodes are. */
static const char *problem_of(const hn_prepared *prepared)
{
    const hn_model *model = prepared->model;
    const hn_support_table *cpu = hn_support_table_of(HN_CPU_PROVIDER);
    hn_arena *arena = prepared->arena;
    if (model->ir_version > hn_support_newest_ir())
        return hn_format(arena, "ONNX Runtime %s reads IR versions up to %d, and this is %" PRId64,
                         cpu->source.version, hn_support_newest_ir(), model->ir_version);
    for (size_t i = 0; i < model->opsets.count; i++) {
        hn_opset opset = model->opsets.items[i];
        const char *domain = hn_domain_canonical(opset.domain);
        int newest = hn_support_newest_opset(domain);
        if (newest && opset.version > newest)
            return hn_format(arena, "ONNX Runtime %s has %s up to opset %d, and this is %" PRId64,
                             cpu->source.version, *domain ? domain : "ai.onnx", newest,
                             opset.version);
    }
    return prepared->name_clash ? prepared->name_clash : prepared->invalid;
}

hn_provider_findings hn_findings_by_table(const hn_prepared *prepared, hn_provider provider)
{
    checker c = {prepared,
                 prepared->arena,
                 provider,
                 hn_provider_word(provider.name),
                 hn_limits_of(provider),
                 HN_ARRAY(prepared->arena, hn_finding, prepared->nodes.count)};
    const char *fix_sizes = sizes_fix(&c);
    for (size_t i = 0; i < prepared->nodes.count; i++) {
        c.findings[i] = check_node(&c, i);
        bool would_fold =
            prepared->nodes.items[i]->op == HN_OP_Shape && c.findings[i].support == HN_PARTIAL;
        if (would_fold || c.findings[i].reason == HN_REASON_DYNAMIC_SHAPE)
            c.findings[i].fix = fix_sizes;
    }
    for (size_t i = 0; i < prepared->nodes.count; i++)
        if (hn_quantizes(prepared->nodes.items[i]) || hn_dequantizes(prepared->nodes.items[i]))
            check_qdq(&c, prepared->nodes.items[i]);
    return (hn_provider_findings){c.findings, hn_count_partitions(prepared, c.findings),
                                  problem_of(prepared)};
}
