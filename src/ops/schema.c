#include "ops/schema.h"

#include <stdlib.h>

#include "base/text.h"

typedef struct {
    const char *domain, *name;
    int first_schema, schema_count;
} op_entry;

typedef struct {
    const char *name;
    int newest_opset;
} domain_entry;

#include "ops/schema_table.inc"

const char *hn_domain_canonical(const char *domain)
{
    return hn_streq(domain, "ai.onnx") ? HN_DOMAIN_ONNX : domain;
}

int hn_domain_newest_opset(const char *domain)
{
    for (size_t i = 0; i < HN_COUNT(domains); i++)
        if (hn_streq(domains[i].name, hn_domain_canonical(domain)))
            return domains[i].newest_opset;
    return 0;
}

int hn_opset_ir_version(int opset)
{
    int newest = (int)HN_COUNT(opset_ir_versions) - 1;
    return opset_ir_versions[opset < 0 ? 0 : opset > newest ? newest : opset];
}

static int by_domain_and_name(const void *left, const void *right)
{
    const op_entry *a = left, *b = right;
    int order = strcmp(a->domain, b->domain);
    return order ? order : strcmp(a->name, b->name);
}

hn_op hn_op_find(const char *domain, const char *name)
{
    op_entry key = {.domain = hn_domain_canonical(domain), .name = name};
    const op_entry *found = bsearch(&key, ops, HN_COUNT(ops), sizeof key, by_domain_and_name);
    return found ? (hn_op)(found - ops) : HN_OP_UNKNOWN;
}

const char *hn_op_name(hn_op op)
{
    return ops[op].name;
}

const char *hn_op_domain(hn_op op)
{
    return ops[op].domain;
}

const hn_schema *hn_schema_versions(hn_op op, int *count)
{
    *count = ops[op].schema_count;
    return &schemas[ops[op].first_schema];
}

const hn_schema *hn_schema_find(hn_op op, int64_t opset)
{
    if (opset > hn_domain_newest_opset(ops[op].domain))
        return NULL;
    int count;
    const hn_schema *versions = hn_schema_versions(op, &count);
    while (count > 0 && versions[count - 1].since > opset)
        count--;
    return count > 0 ? &versions[count - 1] : NULL;
}

static const hn_parameter *parameter_at(const hn_parameter *list, int count, int index)
{
    if (index < count)
        return &list[index];
    bool open_ended = count > 0 && list[count - 1].presence == HN_VARIADIC;
    return open_ended ? &list[count - 1] : NULL;
}

const hn_parameter *hn_schema_input(const hn_schema *schema, int index)
{
    return parameter_at(schema->inputs, schema->input_count, index);
}

const hn_parameter *hn_schema_output(const hn_schema *schema, int index)
{
    return parameter_at(schema->outputs, schema->output_count, index);
}

const hn_attr_spec *hn_schema_attr(const hn_schema *schema, const char *name)
{
    for (int i = 0; i < schema->attr_count; i++)
        if (hn_streq(schema->attrs[i].name, name))
            return &schema->attrs[i];
    return NULL;
}
