#include "measure/op_trace.h"

#include <math.h>
#include <stdlib.h>

#include "base/document.h"
#include "base/json.h"
#include "base/map.h"
#include "base/number.h"
#include "measure/timing.h"
#include "os/file.h"
#include "os/temporary.h"
#include "runtime/catalog.h"

/* Some runtimes write a node's name into the profile without escaping it, so the file is not
 * always JSON. It is cut at the words around each field instead. */
static const char event_mark[] = "\n{\"cat\" : \"", name_mark[] = "\"name\" :\"",
                  arguments_mark[] = "\",\"args\" : ", node_suffix[] = "_kernel_time";

typedef struct event {
    hn_span span;
    hn_bytes name, arguments;
    /* Of a device's kernel: */
    hn_bytes node;  /* the name of the one that launched it; may be empty */
    bool own_clock; /* its start is not comparable with the CPU's */
    int run;        /* below 0 in the warm-up */
} event;

typedef struct node_total {
    hn_node_time *node;
    double *by_run;
    bool has_kernels;
} node_total;

typedef struct reader {
    hn_arena *arena, *scratch;
    hn_op_trace *trace;
    bool asynchronous;
    HN_VEC(event) events, kernels;
    HN_VEC(int64_t) starts; /* of every run */
    hn_map by_name;
    HN_VEC(node_total *) totals;
    HN_VEC(hn_span) ended; /* nodes that no later one has been found to contain */
} reader;

/* What follows the first `mark`, with NULL data if there is none. */
static hn_bytes after(hn_bytes text, const char *mark)
{
    size_t size = strlen(mark);
    for (size_t i = 0; text.data && i + size <= text.size; i++)
        if (text.data[i] == (uint8_t)mark[0] && memcmp(text.data + i, mark, size) == 0)
            return (hn_bytes){text.data + i + size, text.size - i - size};
    return (hn_bytes){0};
}

/* 0 if there is none, or if it is negative or so large that sums could overflow. */
static int64_t number_after(const char *text, const char *mark)
{
    const char *at = strstr(text, mark);
    int64_t number;
    return at && hn_read_int(at + strlen(mark), &number) && number > 0 && number < INT64_MAX / 8
               ? number
               : 0;
}

static bool strip_suffix(hn_bytes *name, const char *suffix)
{
    size_t size = strlen(suffix);
    if (name->size < size || memcmp(name->data + name->size - size, suffix, size) != 0)
        return false;
    name->size -= size;
    return true;
}

/* WebGPU calls a kernel "NODE&OPERATOR&PROGRAM". Other providers' Api events are the CPU's. */
static bool read_webgpu_kernel(event *e)
{
    e->node = e->name;
    for (int marks = 0; marks < 2; marks += e->node.data[--e->node.size] == '&')
        if (!e->node.size)
            return false;
    e->own_clock = true;
    return true;
}

/* CUDA and ROCm name the node's event among a kernel's arguments. */
static hn_bytes parent_of(hn_bytes arguments)
{
    hn_bytes name = after(arguments, "\"parent_name\" : \""), rest = after(name, "_kernel_time\"");
    return rest.data ? (hn_bytes){name.data, name.size - rest.size - strlen(node_suffix) - 1}
                     : hn_bytes_of("");
}

static void read_event(reader *r, hn_bytes text)
{
    hn_bytes name = after(text, name_mark), arguments = after(name, arguments_mark);
    if (!arguments.data)
        return;
    const char *head = hn_string_from(r->scratch, (hn_bytes){text.data, text.size - name.size});
    name.size -= arguments.size + strlen(arguments_mark);
    hn_span span = {.kind = hn_starts_with(head, "Node\"")      ? HN_SPAN_NODE
                            : hn_starts_with(head, "Session\"") ? HN_SPAN_SESSION
                                                                : HN_SPAN_DEVICE,
                    .thread = number_after(head, "\"tid\" :"),
                    .start = number_after(head, "\"ts\" :"),
                    .duration = number_after(head, "\"dur\" :")};
    event e = {.span = span, .name = name, .arguments = arguments};
    if (span.kind == HN_SPAN_SESSION ||
        (span.kind == HN_SPAN_NODE && strip_suffix(&e.name, node_suffix))) {
        HN_PUSH(r->scratch, r->events, e);
    } else if (hn_starts_with(head, "Kernel\"")) {
        e.node = parent_of(arguments);
        HN_PUSH(r->scratch, r->kernels, e);
    } else if (hn_starts_with(head, "Api\"") && read_webgpu_kernel(&e)) {
        HN_PUSH(r->scratch, r->kernels, e);
    }
}

static void read_events(reader *r, hn_bytes profile)
{
    for (hn_bytes text = after(profile, event_mark), next; text.data; text = next) {
        next = after(text, event_mark);
        text.size -= next.size;
        read_event(r, text);
    }
}

static const char *unescaped(reader *r, hn_bytes name)
{
    const char *plain = hn_string_from(r->arena, name);
    if (!strchr(plain, '\\'))
        return plain;
    const char *quoted = hn_format(r->scratch, "\"%s\"", plain);
    const char *decoded =
        json_string_value(hn_json_load(r->scratch, hn_bytes_of(quoted), JSON_DECODE_ANY, NULL));
    return decoded ? hn_strdup(r->arena, decoded) : plain;
}

/* From [{"float": [2, 8]}, ...]. */
static const char *shapes_of(reader *r, const json_t *arguments, const char *key)
{
    hn_text text = {.arena = r->arena};
    HN_EACH_JSON (tensor, json_object_get(arguments, key)) {
        void *member = json_object_iter((json_t *)tensor);
        if (!member)
            continue;
        hn_text_printf(&text, "%s%s[", text.size ? ", " : "", json_object_iter_key(member));
        HN_EACH_JSON (dim, json_object_iter_value(member))
            hn_text_printf(&text, "%s%lld", dim_at ? "," : "", (long long)json_integer_value(dim));
        hn_text_add(&text, "]");
    }
    return hn_text_string(&text);
}

static double output_rows_of(const json_t *arguments)
{
    json_t *first = json_array_get(json_object_get(arguments, "output_type_shape"), 0);
    const json_t *dims = json_object_iter_value(json_object_iter(first));
    double rows = 1;
    for (size_t axis = 0; axis + 1 < json_array_size(dims); axis++)
        rows *= json_number_value(json_array_get(dims, axis));
    return rows;
}

static node_total *total_of(reader *r, const event *e)
{
    void **slot = hn_map_slot(&r->by_name, e->name);
    if (*slot)
        return *slot;
    const json_t *arguments = hn_json_load(r->scratch, e->arguments, JSON_DISABLE_EOF_CHECK, NULL);
    node_total *made = *slot = HN_NEW(r->scratch, node_total);
    made->by_run = HN_ARRAY(r->scratch, double, r->trace->runs);
    made->node = HN_NEW(r->arena, hn_node_time);
    *made->node =
        (hn_node_time){.name = unescaped(r, e->name),
                       .op = hn_strdup(r->arena, hn_get_string(arguments, "op_name")),
                       .provider = hn_strdup(r->arena, hn_get_string(arguments, "provider")),
                       .inputs = shapes_of(r, arguments, "input_type_shape"),
                       .outputs = shapes_of(r, arguments, "output_type_shape"),
                       .output_rows = output_rows_of(arguments)};
    made->node->is_launched = r->asynchronous && !hn_is_cpu_provider(made->node->provider);
    HN_PUSH(r->scratch, r->totals, made);
    return made;
}

/* Events are written as they end, so those inside a node come just before it. */
static int64_t own_duration(reader *r, hn_span span)
{
    int64_t own = span.duration;
    while (r->ended.count && r->ended.items[r->ended.count - 1].start >= span.start)
        own -= r->ended.items[--r->ended.count].duration;
    HN_PUSH(r->scratch, r->ended, span);
    return own > 0 ? own : 0;
}

static bool ends_run(const event *e)
{
    return e->span.kind == HN_SPAN_SESSION && hn_bytes_equal(e->name, hn_bytes_of("model_run"));
}

static void count_events(reader *r, int warmup)
{
    hn_op_trace *trace = r->trace;
    int run = -warmup;
    int64_t end = 0;
    for (size_t i = 0; i < r->events.count; i++) {
        const event *e = &r->events.items[i];
        hn_span span = e->span;
        bool counts = run >= 0 && run < trace->runs;
        if (counts && span.kind == HN_SPAN_NODE) {
            node_total *t = total_of(r, e);
            double own = (double)own_duration(r, span) * 1e-6;
            t->by_run[run] += t->node->is_launched ? 0 : own;
            t->node->calls++;
            span.node = t->node;
        }
        /* Rounding can end a span before the one inside it, which a viewer would reject. */
        if (span.start + span.duration == end - 1)
            span.duration++;
        end = span.start + span.duration;
        if (counts && span.start >= r->starts.items[warmup]) {
            span.name = span.node ? span.node->name : unescaped(r, e->name);
            HN_PUSH(r->arena, trace->spans, span);
        }
        run += ends_run(e);
    }
}

static int run_at(const reader *r, int64_t time)
{
    size_t begun = r->starts.count;
    while (begun && r->starts.items[begun - 1] > time)
        begun--;
    return (int)begun - 1;
}

/* Kernels may all come last, so their run is told by their time. Without that, each name comes as
 * often in every run, but for some more in the first. */
static void find_runs(reader *r, int warmup)
{
    typedef struct {
        size_t all, seen;
    } count;
    hn_map counts = {.arena = r->scratch};
    for (size_t i = 0; i < r->kernels.count; i++) {
        void **slot = hn_map_slot(&counts, r->kernels.items[i].name);
        *slot = *slot ? *slot : HN_NEW(r->scratch, count);
        ((count *)*slot)->all++;
    }
    for (size_t i = 0; i < r->kernels.count; i++) {
        event *e = &r->kernels.items[i];
        count *c = hn_map_get(&counts, e->name);
        size_t each = c->all / r->starts.count, later = c->all - ++c->seen;
        e->run = !e->own_clock ? run_at(r, e->span.start) - warmup
                 : each        ? r->trace->runs - 1 - (int)(later / each)
                               : -1;
    }
}

/* On the timeline, a device with a clock of its own starts with the first run that counts. */
static void count_kernels(reader *r, int warmup)
{
    hn_op_trace *trace = r->trace;
    int64_t shift = 0;
    find_runs(r, warmup);
    for (size_t i = 0; i < r->kernels.count; i++) {
        const event *e = &r->kernels.items[i];
        if (e->run < 0)
            continue;
        if (isnan(trace->device_time)) {
            trace->device_time = 0;
            shift = e->own_clock ? r->starts.items[warmup] - e->span.start : 0;
        }
        double time = (double)e->span.duration * 1e-6;
        trace->device_time += time / trace->runs;
        node_total *t = hn_map_get(&r->by_name, e->node);
        if (t && t->node->is_launched) {
            t->by_run[e->run] += time;
            t->has_kernels = true;
        }
        hn_span span = e->span;
        span.name = unescaped(r, e->name);
        span.start += shift;
        HN_PUSH(r->arena, trace->spans, span);
    }
}

/* What has no time comes last. */
static int slower(double x, double y)
{
    x = isnan(x) ? -1 : x;
    y = isnan(y) ? -1 : y;
    return (x < y) - (x > y);
}

static double sum_of_known(double x, double y)
{
    return isnan(x) ? y : isnan(y) ? x : x + y;
}

static int slower_node(const void *a, const void *b)
{
    const hn_node_time *x = *(const hn_node_time *const *)a, *y = *(const hn_node_time *const *)b;
    int order = slower(x->time, y->time);
    return order ? order : strcmp(x->name, y->name);
}

static int slower_operator(const void *a, const void *b)
{
    const hn_op_time *x = a, *y = b;
    int order = slower(x->time, y->time);
    return order ? order : strcmp(x->op, y->op);
}

static hn_op_time *operator_of(reader *r, const hn_node_time *node)
{
    hn_op_trace *trace = r->trace;
    for (size_t i = 0; i < trace->operators.count; i++) {
        hn_op_time *op = &trace->operators.items[i];
        if (hn_streq(op->op, node->op) && hn_streq(op->provider, node->provider))
            return op;
    }
    HN_PUSH(r->arena, trace->operators,
            (hn_op_time){node->op, node->provider, .time = NAN, .share = NAN,
                         .is_launched = node->is_launched});
    return &trace->operators.items[trace->operators.count - 1];
}

static void rank(reader *r)
{
    hn_op_trace *trace = r->trace;
    if (!r->totals.count)
        return;
    bool launches = false, has_kernels = false;
    for (size_t i = 0; i < r->totals.count; i++) {
        const node_total *t = r->totals.items[i];
        t->node->time = t->node->is_launched && !t->has_kernels
                            ? NAN
                            : hn_statistics_of(t->by_run, (size_t)trace->runs).p50;
        t->node->calls /= trace->runs;
        trace->time = sum_of_known(trace->time, t->node->time);
        launches |= t->node->is_launched;
        has_kernels |= t->has_kernels;
    }
    if (launches && !has_kernels)
        trace->time = NAN;
    for (size_t i = 0; i < r->totals.count; i++) {
        hn_node_time *node = r->totals.items[i]->node;
        node->share = trace->time == 0 ? node->time : node->time / trace->time;
        HN_PUSH(r->arena, trace->nodes, node);
        hn_op_time *op = operator_of(r, node);
        op->nodes++;
        op->time = sum_of_known(op->time, node->time);
        op->share = sum_of_known(op->share, node->share);
    }
    qsort(trace->nodes.items, trace->nodes.count, sizeof *trace->nodes.items, slower_node);
    qsort(trace->operators.items, trace->operators.count, sizeof(hn_op_time), slower_operator);
}

hone_status hn_op_trace_read(hn_arena *arena, hn_bytes profile, int warmup, bool asynchronous,
                             hn_op_trace *out, hone_error *err)
{
    *out = (hn_op_trace){.runs = -warmup, .device_time = NAN};
    hn_arena *scratch = hn_arena_new();
    reader r = {.arena = arena,
                .scratch = scratch,
                .trace = out,
                .asynchronous = asynchronous,
                .by_name = {.arena = scratch}};
    read_events(&r, profile);
    for (size_t i = 0; i < r.events.count; i++)
        if (ends_run(&r.events.items[i]))
            HN_PUSH(scratch, r.starts, r.events.items[i].span.start);
    out->runs += (int)r.starts.count;
    if (out->runs > 0) {
        count_events(&r, warmup);
        count_kernels(&r, warmup);
        rank(&r);
    }
    hn_arena_free(scratch);
    if (out->runs <= 0)
        return hn_fail(err, HONE_ERROR_RUNTIME,
                       "the runtime's profile holds no whole run after the warm-up; it may be "
                       "built without a profiler, or a run may have too many steps for it");
    return HONE_OK;
}

hone_status hn_op_trace_prepare(hn_arena *arena, hn_session_options *options, hone_error *err)
{
    const char *folder;
    HN_TRY(hn_temporary_folder(arena, &folder, err));
    options->profile_prefix = hn_path_join(arena, folder, "profile");
    return HONE_OK;
}

static hone_status profile_runs(hn_arena *scratch, hn_session *session, const hn_record *inputs,
                                int count, const hn_mapping **profile, hone_error *err)
{
    hn_binding *binding;
    HN_TRY(hn_session_bind(session, inputs, scratch, &binding, err));
    for (int i = 0; i < count; i++)
        HN_TRY(hn_binding_run(binding, err));
    const char *path;
    HN_TRY(hn_session_end_profile(session, &path, err));
    return hn_file_map(scratch, path, profile, err);
}

hone_status hn_op_trace_take(hn_arena *arena, hn_session *session, const hn_record *inputs,
                             int warmup, int runs, hn_op_trace *out, hone_error *err)
{
    hn_arena *scratch = hn_arena_new();
    const hn_mapping *profile;
    hone_status status = profile_runs(scratch, session, inputs, warmup + runs, &profile, err);
    if (status == HONE_OK)
        status = hn_op_trace_read(arena, profile->bytes, warmup,
                                  hn_session_is_asynchronous(session), out, err);
    hn_arena_free(scratch);
    return status;
}
