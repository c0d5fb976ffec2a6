#include "format/parts.h"

#include <inttypes.h>

#include "format/decode.h"
#include "format/emit.h"

static hn_reader begin(hn_model *model, hn_bytes message)
{
    message.data = HN_COPY(model->arena, uint8_t, message.data, message.size);
    hn_reader r = {.arena = model->arena, .model = model, .input = message};
    r.data_files.arena = r.scratch = hn_arena_new();
    return r;
}

static hone_status end(hn_reader *r, const char *kind, hone_error *err)
{
    hn_arena_free(r->scratch);
    if (r->status == HONE_OK)
        return HONE_OK;
    if (r->garbled)
        return hn_fail(err, HONE_ERROR_ARGUMENT, "the bytes are no serialized %s", kind);
    return hn_fail(err, HONE_ERROR_ARGUMENT, "invalid %s: %s", kind, r->error.message);
}

/* The scopes stay open, since closing one refuses the names that it does not define. */
hone_status hn_read_node(hn_graph *graph, hn_bytes message, hn_node **out, hone_error *err)
{
    hn_reader r = begin(graph->model, message);
    hn_scope scope = hn_scope_open(&r, NULL, graph);
    *out = hn_decode_node(&scope, r.input);
    return end(&r, "NodeProto", err);
}

hone_status hn_read_attr(hn_graph *graph, hn_bytes message, hn_attr *out, hone_error *err)
{
    hn_reader r = begin(graph->model, message);
    hn_scope scope = hn_scope_open(&r, NULL, graph);
    *out = hn_decode_attr(&r, &scope, NULL, r.input);
    if (!*out->name || !hn_attr_form_of(out->kind)->field)
        hn_reject(&r, "it needs a name and a type");
    return end(&r, "AttributeProto", err);
}

hone_status hn_read_info(hn_model *model, hn_bytes message, hn_info *out, hone_error *err)
{
    hn_reader r = begin(model, message);
    *out = hn_decode_info(&r, r.input);
    out->name = hn_bytes_of(hn_reader_string(&r, out->name));
    if (out->name.size == 0)
        hn_reject(&r, "it has no name");
    return end(&r, "ValueInfoProto", err);
}

hone_status hn_read_tensor(hn_model *model, hn_bytes message, const hn_tensor **out,
                           const char **name, hone_error *err)
{
    hn_reader r = begin(model, message);
    *out = hn_decode_tensor(&r, r.input, name);
    if (!**name)
        hn_reject(&r, "it has no name");
    return end(&r, "TensorProto", err);
}

static void emit_part(hn_emitter *out, hn_part part)
{
    hn_proto nowhere = {.out = out};
    out->size = 0;
    if (part.node)
        hn_emit_node(&nowhere, HN_BY_ITSELF, part.node);
    else if (part.info)
        hn_emit_info(&nowhere, HN_BY_ITSELF, *part.info);
    else if (part.initializer)
        hn_emit_tensor(&nowhere, HN_BY_ITSELF, part.initializer->initializer, part.initializer);
    else
        hn_emit_model(out);
}

hone_status hn_write_part(const hn_model *model, hn_part part, void *(*allocate)(size_t size),
                          void **bytes, size_t *size, hone_error *err)
{
    hn_emitter out = {.scratch = hn_arena_new(), .model = model};
    emit_part(&out, part);
    if (out.size <= HN_LARGEST_MESSAGE) {
        out.memory = allocate((size_t)out.size);
        emit_part(&out, part);
        *bytes = out.memory;
        *size = (size_t)out.size;
    }
    hn_arena_free(out.scratch);
    if (out.memory)
        return HONE_OK;
    return hn_fail(err, HONE_ERROR_MODEL,
                   "it takes %" PRIu64 " bytes, and protobuf holds at most 2 GB; save the model to "
                   "a file, which puts the weights beside it",
                   out.size);
}
