/* AttributeProto. */
#include "format/decode.h"

typedef struct {
    hn_reader *reader;
    hn_scope *scope;
    hn_function *function;
    const hn_attr_form *form;
    bool is_list;
    hn_gathered joined;        /* numbers, or a single value of any kind */
    HN_VEC(hn_bytes) payloads; /* one for each value, but for numbers */
} values;

/* The earliest files state no kind, and the field in use tells it. Should there be several, their
 * order must not matter, as writing changes it. */
static hn_attr_kind implied_kind(hn_bytes message)
{
    for (hn_attr_kind kind = HN_ATTR_FLOAT; kind <= HN_ATTR_TYPES; kind++)
        if (hn_field_find(message, hn_attr_form_of(kind)->field).whole.size)
            return kind;
    return HN_ATTR_UNDEFINED;
}

static hn_attr_kind decode_kind(hn_reader *r, hn_bytes message, hn_gathered *extra)
{
    hn_field stated = hn_field_find(message, ATTR_KIND);
    if (stated.value != 0)
        return (hn_attr_kind)(int32_t)hn_field_int(r, &stated);
    hn_text note = {.arena = r->arena};
    hn_wire_add_int(&note, ATTR_UNSTATED_KIND, r->model->ir_version);
    hn_gather(r->arena, extra, hn_text_bytes(&note));
    return implied_kind(message);
}

/* A forest of trees has millions of numbers, each in a field of its own. This takes those that
 * follow `f` under the same one-byte tag, and leaves anything unusual to the caller. */
static void collect_run(values *v, hn_field *f)
{
    uint8_t batch[1024], tag = f->whole.data[0];
    const uint8_t *at = f->rest.data, *end = at + f->rest.size;
    while (f->type != HN_DELIMITED && tag < 0x80 && v->joined.bytes.size > 0) {
        size_t size = 0;
        while (size + sizeof(float) <= sizeof batch && end - at > (ptrdiff_t)sizeof(float) &&
               *at == tag) {
            size_t width = f->type == HN_FIXED32 ? sizeof(float)
                           : at[1] < 0x80        ? 1
                           : at[2] < 0x80        ? 2
                                                 : 0;
            if (width == 0)
                break;
            memcpy(batch + size, at + 1, sizeof(float));
            size += width;
            at += 1 + width;
        }
        if (size == 0)
            break;
        /* This is not the first piece, so the batch is copied. */
        hn_gather(v->reader->scratch, &v->joined, (hn_bytes){batch, size});
    }
    f->rest = (hn_bytes){at, (size_t)(end - at)};
}

static void collect(values *v, hn_field *f)
{
    hn_reader *r = v->reader;
    hn_attr_kind element = v->form->element;
    if (element == HN_ATTR_FLOAT || element == HN_ATTR_INT) {
        if (!v->is_list)
            v->joined = (hn_gathered){0};
        hn_gather(r->scratch, &v->joined,
                  hn_field_numbers(r, f, element == HN_ATTR_INT ? HN_VARINT : HN_FIXED32));
        if (v->is_list)
            collect_run(v, f);
        return;
    }
    hn_bytes payload = hn_field_bytes(r, f);
    if (!v->is_list)
        v->payloads.count = 0;
    if (!v->is_list && element != HN_ATTR_STRING) {
        hn_gather(r->arena, &v->joined, payload);
        payload = v->joined.bytes;
    }
    HN_PUSH(r->scratch, v->payloads, payload);
}

static void decode_item(const values *v, void *items, size_t index)
{
    hn_reader *r = v->reader;
    hn_bytes payload = v->payloads.items[index];
    const char *name;
    switch (v->form->element) {
    case HN_ATTR_STRING:
        ((hn_bytes *)items)[index] = hn_bytes_copy(r->arena, payload);
        break;
    case HN_ATTR_TENSOR:
        ((const hn_tensor **)items)[index] = hn_decode_tensor(r, payload, &name);
        break;
    case HN_ATTR_SPARSE:
        ((const hn_sparse **)items)[index] = hn_decode_sparse(r, payload, &name);
        break;
    case HN_ATTR_TYPE:
        ((const hn_type **)items)[index] = hn_decode_type(r, payload);
        break;
    default:
        ((hn_graph **)items)[index] = hn_graph_new(r->model, v->function, "");
        hn_decode_graph(r, v->scope, ((hn_graph **)items)[index], payload);
    }
}

static void decode_values(const values *v, hn_attr *attr)
{
    hn_reader *r = v->reader;
    if (v->form->element == HN_ATTR_INT) {
        attr->ints = hn_decode_int64s(r, v->joined.bytes, &attr->count);
    } else if (v->form->element == HN_ATTR_FLOAT) {
        attr->count = v->joined.bytes.size / sizeof(float);
        attr->floats = HN_COPY(r->arena, float, v->joined.bytes.data, attr->count);
    } else {
        void *items = hn_alloc(r->arena, v->payloads.count, v->form->element_size);
        for (; attr->count < v->payloads.count && r->status == HONE_OK; attr->count++)
            decode_item(v, items, attr->count);
        attr->items = items;
    }
    if (attr->count > (v->is_list ? (size_t)INT32_MAX : 1))
        hn_reject_invalid(r, "attribute '%s' has too many values", attr->name);
}

hn_attr hn_decode_attr(hn_reader *r, hn_scope *scope, hn_function *function, hn_bytes message)
{
    hn_gathered extra = {0};
    hn_attr attr = {.name = "", .kind = decode_kind(r, message, &extra)};
    values v = {.reader = r, .scope = scope, .function = function};
    v.form = hn_attr_form_of(attr.kind);
    v.is_list = v.form->element != attr.kind;
    for (hn_field f = {.rest = message}; hn_next_field(r, &f);) {
        if (f.number == v.form->field)
            collect(&v, &f);
        else if (f.number == ATTR_NAME)
            attr.name = hn_optional_string(r, &f, &extra);
        else if (f.number == ATTR_KIND)
            hn_optional_int(r, &f, &extra);
        else if (f.number == ATTR_REFERENCE && f.payload.size)
            attr.reference = hn_reader_string(r, hn_field_bytes(r, &f));
        else
            hn_gather(r->arena, &extra, f.whole);
    }
    decode_values(&v, &attr);
    attr.extra = extra.bytes;
    return attr;
}
