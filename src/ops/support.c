#include "ops/support.h"

#include "base/text.h"

/* The inputs and outputs in the masks may be of these types. Bit 31 stands for all the rest. */
typedef struct {
    uint32_t inputs, outputs, types;
} need;

typedef enum {
    RUNS,
    EXPANDS,
    RUNS_QUANTIZED, /* its one need is of the quantized type */
    REFUSES
} row_kind;

/* One way to run an operator. Rows are sorted by operator. */
typedef struct {
    uint16_t op;
    uint8_t first_opset, last_opset;
    uint8_t devices; /* a bit for each of device_names */
    uint8_t kind;
    uint16_t first_need, need_count;
} row;

struct hn_support_rows {
    const row *rows;
    size_t count;
    const need *needs;
    int oldest_opset, newest_opset; /* of the default domain, that the source speaks of */
    bool complete;                  /* what it does not list is not supported */
    bool exact;                     /* it is the runtime itself, which refuses newer opsets */
    bool examples;                  /* it may take other types than those listed */
    const char *others;             /* " domain:name " of operators that hone has no schema for */
};

#include "ops/support_cpu.inc"
#include "ops/support_documents.inc"

static const hn_support_table tables[] = {CPU_TABLE, DOCUMENTED_TABLES};

const hn_support_table *hn_support_tables(size_t *count)
{
    *count = HN_COUNT(tables);
    return tables;
}

const hn_support_table *hn_support_table_of(const char *provider)
{
    for (size_t i = 0; provider && i < HN_COUNT(tables); i++)
        if (hn_streq_nocase(tables[i].provider, provider))
            return &tables[i];
    return NULL;
}

int hn_support_newest_ir(void)
{
    return CPU_NEWEST_IR;
}

int hn_support_newest_opset(const char *domain)
{
    static const struct {
        const char *domain;
        int opset;
    } newest[] = {CPU_NEWEST_OPSETS};
    for (size_t i = 0; i < HN_COUNT(newest); i++)
        if (hn_streq(newest[i].domain, domain))
            return newest[i].opset;
    return 0;
}

static const char *const device_names[] = {"cpu", "gpu", "npu"};

/* An index of device_names, or -1. */
static int device_index(const hn_support_table *table, const char *device)
{
    bool usual = !device || hn_streq_nocase(device, "auto");
    for (int i = 0; i < (int)HN_COUNT(device_names); i++) {
        const char *found = strstr(table->devices, device_names[i]);
        if (found && (usual ? found == table->devices : hn_streq_nocase(device, device_names[i])))
            return i;
    }
    return -1;
}

const char *hn_support_device(const hn_support_table *table, const char *device)
{
    int index = device_index(table, device);
    return index < 0 ? NULL : device_names[index];
}

typedef struct {
    const struct hn_support_rows *table;
    const row *begin, *end; /* the operator's */
    unsigned device;
    const hn_support_query *query;
} search;

static void find_rows(search *s, hn_op op)
{
    size_t low = 0, high = s->table->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (s->table->rows[middle].op < op)
            low = middle + 1;
        else
            high = middle;
    }
    s->begin = s->end = s->table->rows + low;
    while (s->end < s->table->rows + s->table->count && s->end->op == op)
        s->end++;
}

static bool among(uint32_t types, hn_dtype dtype)
{
    return dtype == HN_UNDEFINED || ((unsigned)dtype < 32 && (types >> dtype & 1));
}

static hn_dtype misfit_of(uint32_t places, uint32_t types, const hn_dtype *dtypes, int count,
                          bool widened)
{
    for (int i = 0; i < count; i++) {
        hn_dtype dtype = widened && dtypes[i] == HN_FLOAT16 ? HN_FLOAT : dtypes[i];
        if ((places >> (i < 31 ? i : 31) & 1) && !among(types, dtype))
            return dtypes[i];
    }
    return HN_UNDEFINED;
}

/* A type that the row does not take, or HN_UNDEFINED. `met` counts the needs before that one. */
static hn_dtype misfit(const search *s, const row *r, bool widened, int *met)
{
    const hn_support_query *q = s->query;
    for (*met = 0; *met < r->need_count; ++*met) {
        need n = s->table->needs[r->first_need + *met];
        if (r->kind == RUNS_QUANTIZED)
            return among(n.types, q->quantized) ? HN_UNDEFINED : q->quantized;
        hn_dtype found = misfit_of(n.inputs, n.types, q->inputs, q->input_count, widened);
        if (!found)
            found = misfit_of(n.outputs, n.types, q->outputs, q->output_count, widened);
        if (found)
            return found;
    }
    return HN_UNDEFINED;
}

static bool offered(const search *s, const row *r)
{
    return (r->devices & s->device) && r->kind != REFUSES;
}

static bool in_force(const row *r, int64_t opset)
{
    return r->first_opset <= opset && opset <= r->last_opset;
}

static hn_support_answer no(hn_support_reason reason)
{
    return (hn_support_answer){.support = HN_SUPPORT_NO, .reason = reason};
}

static hn_support_answer unknown(hn_support_reason reason)
{
    return (hn_support_answer){.support = HN_SUPPORT_UNKNOWN, .reason = reason};
}

/* By the rows in force. With none, the reason is the opset. */
static hn_support_answer match_types(const search *s, bool widened)
{
    hn_support_answer best = no(HN_REASON_OPSET);
    int most_met = -1;
    for (const row *r = s->begin; r < s->end; r++) {
        if (!offered(s, r) || !in_force(r, s->query->opset))
            continue;
        int met;
        hn_dtype fault = misfit(s, r, widened, &met);
        if (r->kind == RUNS_QUANTIZED && !s->query->quantized) {
            best = no(HN_REASON_MISSING_QDQ);
        } else if (!fault) {
            hn_support_way way = r->kind == EXPANDS ? HN_WAY_EXPANDED : HN_WAY_NATIVE;
            return (hn_support_answer){HN_SUPPORT_YES, .way = widened ? HN_WAY_WIDENED : way};
        } else if (met > most_met && best.reason != HN_REASON_MISSING_QDQ) {
            most_met = met;
            best = no(HN_REASON_TYPE);
            best.dtype = fault;
        }
    }
    return best;
}

static int nearest_opset(const search *s)
{
    int above = 0, below = 0, met;
    for (const row *r = s->begin; r < s->end; r++) {
        if (!offered(s, r) || misfit(s, r, false, &met))
            continue;
        if (r->first_opset > s->query->opset && (!above || r->first_opset < above))
            above = r->first_opset;
        if (r->last_opset < s->query->opset && r->last_opset > below)
            below = r->last_opset;
    }
    return above ? above : below;
}

static hn_support_answer ask_by_name(const struct hn_support_rows *table, const hn_support_query *q)
{
    const char *domain = hn_domain_canonical(q->domain);
    size_t domain_size = strlen(domain), name_size = strlen(q->op_type);
    for (const char *at = table->others; (at = strchr(at, ' ')) && *++at;)
        if (strncmp(at, domain, domain_size) == 0 && at[domain_size] == ':' &&
            strncmp(at + domain_size + 1, q->op_type, name_size) == 0 &&
            at[domain_size + 1 + name_size] == ' ')
            return (hn_support_answer){.support = HN_SUPPORT_YES};
    return table->complete ? no(HN_REASON_OPERATOR) : unknown(HN_REASON_OPERATOR);
}

/* Whether the source is older than this version of the operator, or leaves out so old a one. */
static bool beyond_source(const search *s, hn_op op)
{
    if (*hn_op_domain(op) || s->table->exact)
        return false;
    const hn_schema *schema = hn_schema_find(op, s->query->opset);
    return !schema || schema->since > s->table->newest_opset ||
           s->query->opset < s->table->oldest_opset;
}

static hn_support_answer ask_rows(const search *s, hn_op op)
{
    if (beyond_source(s, op))
        return unknown(HN_REASON_OPSET);
    bool any = false;
    for (const row *r = s->begin; r < s->end; r++)
        any |= offered(s, r);
    if (!any)
        return s->table->complete || s->begin < s->end ? no(HN_REASON_OPERATOR)
                                                       : unknown(HN_REASON_OPERATOR);
    hn_support_answer answer = match_types(s, false);
    if (answer.support == HN_SUPPORT_YES)
        return answer;
    if (answer.reason == HN_REASON_TYPE && s->table->exact) {
        hn_support_answer widened = match_types(s, true);
        if (widened.support == HN_SUPPORT_YES)
            return widened;
    }
    if (answer.reason == HN_REASON_TYPE && s->table->examples)
        answer.support = HN_SUPPORT_UNKNOWN;
    answer.nearest_opset = nearest_opset(s);
    return answer;
}

hn_support_answer hn_support_ask(const hn_support_query *query)
{
    const hn_support_table *table = hn_support_table_of(query->provider);
    int device = table ? device_index(table, query->device) : -1;
    if (device < 0)
        return unknown(HN_REASON_NONE);
    hn_op op = hn_op_find(query->domain, query->op_type);
    if (op == HN_OP_UNKNOWN)
        return ask_by_name(table->rows, query);
    /* The runtime makes it an initializer before any provider sees it. */
    if (op == HN_OP_Constant && !(table->rows->exact && query->opset > table->rows->newest_opset))
        return (hn_support_answer){.support = HN_SUPPORT_YES};
    search s = {.table = table->rows, .device = 1U << device, .query = query};
    find_rows(&s, op);
    return ask_rows(&s, op);
}
