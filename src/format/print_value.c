#include <inttypes.h>

#include "base/escape.h"
#include "base/number.h"
#include "base/unicode.h"
#include "format/entries.h"
#include "format/fields.h"
#include "format/print.h"
#include "format/scan.h"
#include "format/wire.h"

static void print_quoted(hn_printer *p, hn_bytes string, bool keep_layout)
{
    hn_text_add(p->text, "\"");
    while (string.size) {
        uint32_t code;
        size_t size = hn_utf8_next(string, &code);
        if (size == 0 ||
            (hn_is_control(code) && !(keep_layout && (code == '\n' || code == '\t')))) {
            hn_text_printf(p->text, "\\x%02X", string.data[0]);
            size = 1;
        } else {
            hn_text_add(p->text, code == '"' || code == '\\' ? "\\" : "");
            hn_text_append(p->text, string.data, size);
        }
        string = (hn_bytes){string.data + size, string.size - size};
    }
    hn_text_add(p->text, "\"");
}

void hn_print_string(hn_printer *p, hn_bytes string)
{
    print_quoted(p, string, true);
}

static bool is_word(hn_bytes name)
{
    return name.size && hn_word_size(name) == name.size;
}

void hn_print_name(hn_printer *p, const char *name)
{
    if (is_word(hn_bytes_of(name)))
        hn_text_add(p->text, name);
    else
        print_quoted(p, hn_bytes_of(name), false);
}

void hn_print_dotted_name(hn_printer *p, hn_bytes name)
{
    hn_bytes rest = name;
    for (size_t size; (size = hn_word_size(rest)) && size < rest.size && rest.data[size] == '.';)
        rest = (hn_bytes){rest.data + size + 1, rest.size - size - 1};
    if (is_word(rest))
        hn_text_append(p->text, name.data, name.size);
    else
        print_quoted(p, name, false);
}

static void print_dtype(hn_printer *p, hn_dtype dtype)
{
    p->incomplete |= (unsigned)dtype >= HN_DTYPE_COUNT;
    hn_text_add(p->text, hn_dtype_name(dtype));
}

static void print_dim(hn_printer *p, hn_dim dim)
{
    if (hn_dim_is_const(dim) || hn_dim_has_unknown(dim))
        hn_dim_print(p->text, dim);
    else
        hn_print_name(p, hn_dim_string(p->text->arena, dim));
}

static void print_tensor_type(hn_printer *p, const hn_type *type)
{
    print_dtype(p, type->dtype);
    if (type->shape.ranked && type->shape.rank == 0)
        return;
    hn_text_add(p->text, "[");
    for (int i = 0; i < type->shape.rank; i++) {
        hn_text_add(p->text, i ? "," : "");
        print_dim(p, type->shape.dims[i]);
    }
    hn_text_add(p->text, "]");
}

static void print_opaque(hn_printer *p, const hn_type *type)
{
    hn_bytes names = hn_field_find(type->wire, TYPE_OPAQUE).payload;
    hn_bytes domain = hn_field_find(names, OPAQUE_DOMAIN).payload;
    hn_bytes name = hn_field_find(names, OPAQUE_NAME).payload;
    if (domain.size) {
        hn_print_dotted_name(p, domain);
        hn_text_add(p->text, ",");
    }
    if (name.size)
        hn_print_dotted_name(p, name);
}

/* Unlike hn_type_string(), which is for messages, it quotes names so that they read back. */
void hn_print_type(hn_printer *p, const hn_type *type)
{
    if (type->kind == HN_TYPE_TENSOR)
        print_tensor_type(p, type);
    if (type->kind == HN_TYPE_TENSOR || type->kind == HN_TYPE_UNKNOWN)
        return;
    hn_text_printf(p->text, "%s(", hn_type_word(type->kind));
    if (type->kind == HN_TYPE_MAP) {
        print_dtype(p, type->dtype);
        hn_text_add(p->text, ", ");
    }
    if (type->kind == HN_TYPE_SPARSE)
        print_tensor_type(p, type);
    else if (type->kind == HN_TYPE_OPAQUE)
        print_opaque(p, type);
    else
        hn_print_type(p, type->inner);
    hn_text_add(p->text, ")");
}

static void print_entry(hn_printer *p, const hn_tensor *tensor, size_t index)
{
    uint64_t bits = hn_entry_get(tensor, index);
    if (hn_entry_field(tensor->dtype) == TENSOR_FLOATS) {
        float value;
        memcpy(&value, &bits, sizeof value);
        hn_real_print(p->text, value, true);
    } else if (hn_entry_field(tensor->dtype) == TENSOR_DOUBLES) {
        double value;
        memcpy(&value, &bits, sizeof value);
        hn_real_print(p->text, value, false);
    } else if (hn_entry_is_signed(tensor->dtype)) {
        hn_text_printf(p->text, "%" PRId64, hn_tensor_int(tensor, index));
    } else {
        hn_text_printf(p->text, "%" PRIu64, bits);
    }
}

static void print_data(hn_printer *p, const hn_tensor *tensor)
{
    bool known = tensor->dtype == HN_STRING || hn_dtype_bits(tensor->dtype) > 0;
    if (!known || (p->options.most_elements && tensor->count > p->options.most_elements)) {
        hn_text_add(p->text, "{...}");
        p->incomplete = true;
        return;
    }
    hn_text_add(p->text, "{");
    for (size_t i = 0, count = hn_entry_count(tensor); i < count; i++) {
        hn_text_add(p->text, i ? ", " : "");
        if (tensor->dtype == HN_STRING)
            hn_print_string(p, tensor->strings[i]);
        else
            print_entry(p, tensor, i);
    }
    hn_text_add(p->text, "}");
}

static void print_fixed_type(hn_printer *p, hn_dtype dtype, int rank, const int64_t *dims)
{
    print_dtype(p, dtype);
    for (int i = 0; i < rank; i++)
        hn_text_printf(p->text, "%s%" PRId64 "%s", i ? "," : "[", dims[i], i + 1 < rank ? "" : "]");
}

static void print_owner(hn_printer *p, const hn_value *owner)
{
    hn_text_add(p->text, " ");
    if (owner) {
        hn_print_name(p, owner->name);
        hn_text_add(p->text, " = ");
    }
}

void hn_print_tensor(hn_printer *p, const hn_tensor *tensor, const hn_value *owner)
{
    print_fixed_type(p, tensor->dtype, tensor->rank, tensor->dims);
    print_owner(p, owner);
    print_data(p, tensor);
}

void hn_print_sparse(hn_printer *p, const hn_sparse *sparse, const hn_value *owner)
{
    hn_text_printf(p->text, "%s(", hn_type_word(HN_TYPE_SPARSE));
    print_fixed_type(p, sparse->values->dtype, sparse->rank, sparse->dims);
    hn_text_add(p->text, ")");
    print_owner(p, owner);
    hn_text_add(p->text, "{");
    hn_print_tensor(p, sparse->values, NULL);
    hn_text_add(p->text, ", ");
    hn_print_tensor(p, sparse->indices, NULL);
    hn_text_add(p->text, "}");
}
