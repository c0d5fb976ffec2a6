/* Versions, declarations and initializers. */
#include <inttypes.h>

#include "api/editing.h"

bool hone_model_has_external_data(const hone_model *model)
{
    return model && model->current->had_external_data;
}

int64_t hone_model_ir_version(const hone_model *model)
{
    return model ? model->current->ir_version : 0;
}

int64_t hone_model_opset(const hone_model *model, const char *domain)
{
    return model && domain ? hn_opsets_version(&model->current->opsets, domain) : 0;
}

static hone_status set_ir_version(hn_editor *e, int64_t version, hone_error *err)
{
    int64_t opset = hn_opsets_version(&e->model->opsets, HN_DOMAIN_ONNX);
    int least = opset > 8 && opset < INT32_MAX ? hn_opset_ir_version((int)opset) : 3;
    if (version < least && version < e->model->ir_version)
        return hn_fail(err, HONE_ERROR_ARGUMENT, "opset %" PRId64 " needs IR version %d or later",
                       opset, least);
    hn_editor_compact(e);
    hn_model_require_ir(e->model, version);
    e->model->ir_version = version;
    hn_editor_index_declarations(e);
    hn_editor_changed(e, false);
    return HONE_OK;
}

hone_status hone_model_set_ir_version(hone_model *model, int64_t version, hone_error *err)
{
    HN_REQUIRE(model, err);
    HN_ENTER(err);
    return HN_LEAVE(set_ir_version(hn_editor_of(model), version, err));
}

hone_status hone_model_set_opset(hone_model *model, const char *domain, int64_t version,
                                 hone_error *err)
{
    HN_REQUIRE(model, err);
    HN_REQUIRE(domain, err);
    if (version < 1 || version > INT32_MAX)
        return hn_fail(err, HONE_ERROR_ARGUMENT, "there is no opset %" PRId64, version);
    HN_ENTER(err);
    hn_editor *e = hn_editor_of(model);
    hn_editor_compact(e);
    hn_model_import(e->model, domain, version);
    hn_editor_index_declarations(e);
    hn_editor_changed(e, true);
    return HN_LEAVE(HONE_OK);
}

#define REQUIRE_PART(part, last, err) \
    if ((unsigned)(part) > (last))    \
    return hn_fail((err), HONE_ERROR_ARGUMENT, "%s does not take part %d", __func__, (int)(part))

hone_status hone_model_names(hone_model *model, hone_part part, const char ***names, size_t *count,
                             hone_error *err)
{
    HN_CLEAR(names, err);
    HN_CLEAR(count, err);
    HN_REQUIRE(model, err);
    REQUIRE_PART(part, HONE_PART_OPSET, err);
    HN_ENTER(err);
    hn_arena *scratch = hn_arena_new();
    hn_strings found = hn_edit_names(scratch, hn_editor_of(model), part);
    *names = hn_gift_list(found.items, found.count);
    *count = found.count;
    hn_arena_free(scratch);
    return HN_LEAVE(HONE_OK);
}

static hone_status get_part(hn_editor *e, hone_part part, const char *name, void **proto,
                            size_t *size, hone_error *err)
{
    const hn_symbol *symbol = hn_symbol_find(e, name);
    hn_declaration info;
    hn_part found = {0};
    if (part == HONE_PART_MODEL)
        hn_editor_compact(e);
    else if (part == HONE_PART_INITIALIZER && symbol && symbol->value->initializer)
        found.initializer = symbol->value;
    else if (part != HONE_PART_INITIALIZER && hn_edit_declaration(e, part, name, &info))
        found.info = &info;
    else
        return HONE_OK;
    return hn_write_part(e->model, found, hn_gift_new, proto, size, err);
}

hone_status hone_model_get_part(hone_model *model, hone_part part, const char *name, void **proto,
                                size_t *size, hone_error *err)
{
    HN_CLEAR(proto, err);
    HN_CLEAR(size, err);
    HN_REQUIRE(model, err);
    HN_REQUIRE(name, err);
    if (part != HONE_PART_MODEL)
        REQUIRE_PART(part, HONE_PART_INITIALIZER, err);
    if (part >= HONE_PART_INITIALIZER)
        HN_TRY(hn_model_check_files(model->current, err));
    HN_ENTER(err);
    return HN_LEAVE(get_part(hn_editor_of(model), part, name, proto, size, err));
}

typedef struct {
    hn_info info;
    const char *name;
    const hn_tensor *tensor;
} read_part;

/* All are read before the first is set. */
static hone_status set_parts(hn_arena *scratch, hn_editor *e, hone_part part,
                             const void *const *protos, const size_t *sizes, size_t count,
                             hone_error *err)
{
    read_part *read = HN_ARRAY(scratch, read_part, count);
    for (size_t i = 0; i < count; i++) {
        hn_bytes message = {protos[i], sizes[i]};
        HN_TRY(part == HONE_PART_INITIALIZER
                   ? hn_read_tensor(e->model, message, &read[i].tensor, &read[i].name, err)
                   : hn_read_info(e->model, message, &read[i].info, err));
    }
    for (size_t i = 0; i < count; i++) {
        if (part == HONE_PART_INITIALIZER)
            hn_edit_set_initializer(e, read[i].name, read[i].tensor);
        else
            hn_edit_declare(e, part, read[i].info);
    }
    return HONE_OK;
}

hone_status hone_model_set_parts(hone_model *model, hone_part part, const void *const *protos,
                                 const size_t *sizes, size_t count, hone_error *err)
{
    HN_REQUIRE(model, err);
    HN_REQUIRE_EACH(protos, count, err);
    if (count)
        HN_REQUIRE(sizes, err);
    REQUIRE_PART(part, HONE_PART_INITIALIZER, err);
    HN_ENTER(err);
    hn_arena *scratch = hn_arena_new();
    hone_status status = set_parts(scratch, hn_editor_of(model), part, protos, sizes, count, err);
    hn_arena_free(scratch);
    return HN_LEAVE(status);
}

hone_status hone_model_remove_parts(hone_model *model, hone_part part, const char *const *names,
                                    size_t count, hone_error *err)
{
    HN_REQUIRE(model, err);
    HN_REQUIRE_EACH(names, count, err);
    REQUIRE_PART(part, HONE_PART_INITIALIZER, err);
    HN_ENTER(err);
    return HN_LEAVE(hn_edit_remove_parts(hn_editor_of(model), part, names, count, err));
}

hone_status hone_model_declare(hone_model *model, hone_part part, const char *name, int type,
                               const char *shape, hone_error *err)
{
    HN_REQUIRE(model, err);
    HN_REQUIRE_NAME(name, err);
    REQUIRE_PART(part, HONE_PART_VALUE_INFO, err);
    HN_TRY(hn_check_dtype(type, err));
    HN_ENTER(err);
    hn_info info = {.name = hn_bytes_of(name)};
    hone_status status = hn_edit_parse_type(model->current, (hn_dtype)type, shape, &info.type, err);
    if (status == HONE_OK)
        hn_edit_declare(hn_editor_of(model), part, info);
    return HN_LEAVE(status);
}

hone_status hone_model_set_initializer(hone_model *model, const char *name, int type,
                                       const int64_t *dims, size_t rank, const void *data,
                                       size_t size, hone_error *err)
{
    HN_REQUIRE(model, err);
    HN_REQUIRE_NAME(name, err);
    HN_ENTER(err);
    const hn_tensor *tensor;
    hone_status status = hn_tensor_from_caller(model->current->arena, name, type, dims, rank,
                                               (hn_bytes){data, size}, &tensor, err);
    if (status == HONE_OK)
        hn_edit_set_initializer(hn_editor_of(model), name, tensor);
    return HN_LEAVE(status);
}

hone_status hone_model_view_constant(hone_model *model, const char *name, int *type,
                                     const int64_t **dims, size_t *rank, const void **data,
                                     size_t *size, hone_error *err)
{
    HN_REQUIRE(model, err);
    HN_REQUIRE(name, err);
    HN_TRY(hn_model_check_files(model->current, err));
    HN_ENTER(err);
    const hn_tensor *found = hn_edit_constant(hn_editor_of(model), name);
    hn_tensor tensor = found ? *found : (hn_tensor){0};
    if (type)
        *type = (int)tensor.dtype;
    if (dims)
        *dims = tensor.dims;
    if (rank)
        *rank = (size_t)tensor.rank;
    if (data)
        *data = tensor.dtype == HN_STRING ? NULL : tensor.data;
    if (size)
        *size = tensor.dtype == HN_STRING ? 0 : tensor.size;
    return HN_LEAVE(HONE_OK);
}
