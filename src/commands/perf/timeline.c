#include "commands/perf/timeline.h"

#include "base/document.h"

static void write_text(const hn_timeline *timeline, const char *text)
{
    hn_draft_write(timeline->draft, text, strlen(text));
}

static int write_part(const char *part, size_t size, void *draft)
{
    hn_draft_write(draft, part, size);
    return 0;
}

static void write_event(const hn_timeline *timeline, const char *lead, const json_t *event)
{
    write_text(timeline, lead);
    if (json_dump_callback(event, write_part, timeline->draft, JSON_COMPACT | JSON_ENSURE_ASCII))
        hn_out_of_memory();
}

hone_status hn_timeline_open(hn_arena *arena, const hn_write_guard *guard, const char *path,
                             hn_timeline *out, hone_error *err)
{
    *out = (hn_timeline){0};
    HN_TRY(hn_guarded_open(guard, arena, path, &out->draft, err));
    write_text(out, "{\"displayTimeUnit\":\"ms\",\"traceEvents\":[");
    return HONE_OK;
}

static void describe_span(json_t *event, const hn_span *span, int64_t origin)
{
    static const char *const kinds[] = {"session", "node", "device"};
    hn_put_string(event, "ph", "X");
    hn_put_string(event, "cat",
                  span->node && span->node->is_launched ? "launch" : kinds[span->kind]);
    hn_put_string(event, "name", span->name);
    hn_put_int(event, "tid", span->kind == HN_SPAN_DEVICE ? 0 : span->thread);
    hn_put_int(event, "ts", span->start - origin);
    hn_put_int(event, "dur", span->duration);
    json_t *arguments = hn_put_object(event, "args");
    if (!span->node)
        return;
    hn_put_string(arguments, "op", span->node->op);
    hn_put_string(arguments, "provider", span->node->provider);
    hn_put_string(arguments, "inputs", span->node->inputs);
    hn_put_string(arguments, "outputs", span->node->outputs);
}

void hn_timeline_add(hn_timeline *timeline, const char *title, const hn_op_trace *trace)
{
    hn_arena *scratch = hn_arena_new();
    json_t *event = hn_document_new(scratch);
    hn_put_string(event, "ph", "M");
    hn_put_string(event, "name", "process_name");
    hn_put_int(event, "pid", ++timeline->processes);
    hn_put_string(hn_put_object(event, "args"), "name", title);
    write_event(timeline, timeline->processes > 1 ? ",\n" : "\n", event);

    int64_t origin = INT64_MAX;
    for (size_t i = 0; i < trace->spans.count; i++)
        origin = trace->spans.items[i].start < origin ? trace->spans.items[i].start : origin;
    /* Last first: of two spans that start together, a viewer must meet the outer one first. */
    for (size_t i = trace->spans.count; i-- > 0;) {
        describe_span(event, &trace->spans.items[i], origin);
        write_event(timeline, ",\n", event);
    }
    hn_arena_free(scratch);
}

hone_status hn_timeline_publish(hn_timeline *timeline, hone_error *err)
{
    write_text(timeline, "\n]}\n");
    return hn_draft_publish(timeline->draft, err);
}
