/* From a model to files, or to memory. */
#include <inttypes.h>

#include "format/emit.h"
#include "format/write_guard.h"

enum {
    SMALLEST_EXTERNAL = 1024, /* runtimes need shapes and the like inline, to infer from them */
    VECTOR_ALIGNMENT = 64,
    SMALLEST_MAPPED = 1 << 20,
    MAPPING_ALIGNMENT = 64 << 10 /* that of Windows, and a multiple of every page size */
};

typedef struct {
    const hn_tensor *tensor;
    uint64_t offset;
} stored_tensor;

/* The layout of the data file. */
typedef struct {
    hn_arena *scratch;
    const char *path;
    bool takes_attributes;
    HN_VEC(stored_tensor) tensors;
    uint64_t size;
} data_file;

static hn_emitter measure(hn_arena *scratch, const hn_model *model, hn_place_fn *place, void *user)
{
    hn_emitter out = {.scratch = scratch, .model = model, .place = place, .user = user};
    hn_emit_model(&out);
    return out;
}

uint64_t hn_model_encoded_size(const hn_model *model)
{
    hn_arena *scratch = hn_arena_new();
    uint64_t size = measure(scratch, model, NULL, NULL).size;
    hn_arena_free(scratch);
    return size;
}

static hone_status check_size(const hn_emitter *out, hone_error *err)
{
    if (out->size <= HN_LARGEST_MESSAGE)
        return HONE_OK;
    return hn_fail(err, HONE_ERROR_MODEL,
                   "the model takes %" PRIu64 " bytes without its external data, and protobuf "
                   "holds at most 2 GB; split the model",
                   out->size);
}

hone_status hn_model_encode(hn_arena *arena, const hn_model *model, hn_place_fn *place, void *user,
                            hn_bytes *out, hone_error *err)
{
    hn_arena *scratch = hn_arena_new();
    hn_emitter emitter = measure(scratch, model, place, user);
    hone_status status = check_size(&emitter, err);
    *out = (hn_bytes){0};
    if (status == HONE_OK) {
        emitter.memory = HN_ARRAY(arena, uint8_t, emitter.size);
        hn_emit_model(&emitter);
        *out = (hn_bytes){emitter.memory, (size_t)emitter.size};
    }
    hn_arena_free(scratch);
    return status;
}

static bool place_in_data_file(void *user, const hn_value *owner, const hn_tensor *tensor,
                               hn_external_place *place)
{
    data_file *data = user;
    if (tensor->size < SMALLEST_EXTERNAL || (!owner && !data->takes_attributes))
        return false;
    uint64_t alignment = tensor->size >= SMALLEST_MAPPED ? MAPPING_ALIGNMENT : VECTOR_ALIGNMENT;
    uint64_t offset = (data->size + alignment - 1) / alignment * alignment;
    HN_PUSH(data->scratch, data->tensors, (stored_tensor){tensor, offset});
    data->size = offset + tensor->size;
    *place = (hn_external_place){hn_path_name(data->path), offset};
    return true;
}

/* Not every operator can load an attribute from a file, so those move out only if they must. */
static hn_emitter plan(const hn_model *model, bool external, data_file *data)
{
    hn_emitter out = measure(data->scratch, model, external ? place_in_data_file : NULL, data);
    if (!external && out.size > HN_LARGEST_MESSAGE)
        out = measure(data->scratch, model, place_in_data_file, data);
    if (out.size > HN_LARGEST_MESSAGE) {
        *data = (data_file){.scratch = data->scratch, .path = data->path, .takes_attributes = true};
        out = measure(data->scratch, model, place_in_data_file, data);
    }
    return out;
}

static void write_data(hn_draft *draft, const data_file *data)
{
    const uint8_t *zeros = HN_ARRAY(data->scratch, uint8_t, MAPPING_ALIGNMENT);
    for (size_t i = 0; i < data->tensors.count; i++) {
        stored_tensor stored = data->tensors.items[i];
        hn_draft_write(draft, zeros, (size_t)(stored.offset - hn_draft_size(draft)));
        hn_draft_write(draft, stored.tensor->data, stored.tensor->size);
    }
}

static hone_status draft_model(hn_emitter *out, const char *path, hn_privacy privacy,
                               hone_error *err)
{
    HN_TRY(hn_draft_open(out->scratch, path, privacy, &out->draft, err));
    hn_emit_model(out);
    return HONE_OK;
}

static const char *free_path_beside(hn_arena *scratch, const char *path)
{
    const char *found = hn_format(scratch, "%s" HN_SPARE_SUFFIX, path);
    for (int i = 2; hn_path_exists(found); i++)
        found = hn_format(scratch, "%s" HN_SPARE_SUFFIX "%d", path, i);
    return found;
}

/* With two renames, the earlier model would use the new weights for a moment, and for good if the
 * process is killed then. So an interim model, which finds them under a spare name, goes first. */
static hone_status replace_both(const hn_emitter *out, const char *path, const data_file *data,
                                hn_draft *weights, hn_privacy privacy, hone_error *err)
{
    hn_arena *scratch = data->scratch;
    hn_draft *steps[] = {NULL, NULL, weights, out->draft};
    data_file spare = {scratch, free_path_beside(scratch, data->path),
                       .takes_attributes = data->takes_attributes};
    if (hn_path_exists(path) && hn_path_exists(data->path))
        HN_TRY(hn_draft_link(weights, spare.path, &steps[0], err));
    if (!steps[0])
        return hn_draft_publish_all(steps + 2, 2, err);

    hn_emitter interim = measure(scratch, out->model, place_in_data_file, &spare);
    HN_TRY(draft_model(&interim, path, privacy, err));
    steps[1] = interim.draft;
    HN_TRY(hn_draft_publish_all(steps, HN_COUNT(steps), err));
    (void)hn_file_remove(spare.path, NULL);
    return HONE_OK;
}

static hone_status save_protobuf(hn_arena *scratch, const hn_model *model, const char *path,
                                 hn_save_options options, uint64_t *written, hone_error *err)
{
    bool external = options.external_data || model->had_external_data;
    hn_privacy privacy = hn_guard_privacy(options.guard);
    data_file data = {.scratch = scratch, .path = hn_format(scratch, "%s.data", path)};
    hn_emitter out = plan(model, external, &data);
    if (check_size(&out, err) != HONE_OK)
        return hn_fail(err, HONE_ERROR_MODEL, "cannot write '%s': %s", path, hn_message(err));
    *written = out.size + data.size;
    if (data.tensors.count)
        HN_TRY(hn_check_write_part(options.guard, data.path, path, err));

    HN_TRY(draft_model(&out, path, privacy, err));
    hn_draft *weights = NULL;
    if (data.tensors.count) {
        /* New weights are as private as the model that they join. */
        privacy = hn_privacy_join(privacy, hn_privacy_of(path));
        HN_TRY(hn_draft_open(scratch, data.path, privacy, &weights, err));
        write_data(weights, &data);
    }
    HN_TRY(hn_model_check_files(model, err));
    return weights ? replace_both(&out, path, &data, weights, privacy, err)
                   : hn_draft_publish(out.draft, err);
}

static hone_status save_text(hn_arena *scratch, const hn_model *model, const char *path,
                             hn_save_options options, uint64_t *written, hone_error *err)
{
    hn_text text = {.arena = scratch};
    if (options.external_data)
        return hn_fail(err, HONE_ERROR_ARGUMENT,
                       "cannot write '%s' with external data; give a name that ends in .onnx",
                       path);
    if (!hn_model_print(&text, model, (hn_print_options){0}))
        return hn_fail(err, HONE_ERROR_MODEL,
                       "cannot write '%s': the text syntax has no form for a part of the model; "
                       "give a name that ends in .onnx",
                       path);
    *written = text.size;
    return hn_file_write(path, hn_text_bytes(&text), hn_guard_privacy(options.guard), err);
}

hone_status hn_model_save(const hn_model *model, const char *path, hn_save_options options,
                          uint64_t *written, hone_error *err)
{
    hn_arena *scratch = hn_arena_new();
    uint64_t size = 0;
    hone_status status = hn_check_write(options.guard, path, true, err);
    if (status == HONE_OK)
        status = hn_ends_with_nocase(path, ".onnxtxt")
                     ? save_text(scratch, model, path, options, &size, err)
                     : save_protobuf(scratch, model, path, options, &size, err);
    hn_arena_free(scratch);
    if (written)
        *written = status == HONE_OK ? size : 0;
    return status;
}
