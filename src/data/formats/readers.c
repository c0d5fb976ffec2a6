#include "data/formats/readers.h"

#include "format/text_file.h"
#include "os/file.h"

enum { MOST_EXTENSIONS = 8 };

typedef enum { BINARY, TEXT, FOLDER /* or one file of such a folder */ } storage;

typedef struct {
    const char *name; /* in messages */
    storage storage;
    hn_data_recognizer *recognizes; /* NULL takes whatever is left */
    hn_sample_reader *read_samples;
    hn_label_reader *read_labels; /* NULL if the format holds none */
    const char *extensions[MOST_EXTENSIONS];
} reader;

static bool has_extension(const hn_data_source *source)
{
    return source->has_extension;
}

/* The first that recognizes a source reads it. Text formats come last. Labels are recognized by
 * their content alone, and those in JSON Lines begin as JSON does. */
static const reader readers[] = {
    {"test_data_set_N folders or input_0.pb", FOLDER, hn_is_test_data, hn_test_data_samples,
     .extensions = {".pb"}},
    {"NumPy arrays", BINARY, hn_is_numpy, hn_numpy_samples, hn_numpy_labels,
     .extensions = {".npz", ".npy"}},
    {HN_PICTURE_FORMATS " images", FOLDER, hn_is_images, hn_image_samples,
     .extensions = {HN_PICTURE_EXTENSIONS}},
    {"JSON Lines", TEXT, has_extension, hn_json_lines_samples, .extensions = {".jsonl", ".ndjson"}},
    {"JSON", TEXT, hn_is_json, hn_json_samples, hn_json_labels, .extensions = {".json"}},
    {"CSV", TEXT, NULL, hn_csv_samples, hn_csv_labels, .extensions = {".csv", ".tsv"}},
};

static bool is_named_for(const reader *r, const char *path)
{
    for (size_t i = 0; i < MOST_EXTENSIONS && r->extensions[i]; i++)
        if (hn_ends_with_nocase(path, r->extensions[i]))
            return true;
    return false;
}

hn_storage hn_storage_of(hn_arena *arena, const char *path)
{
    hn_data_source source = {arena, .path = path};
    const hn_mapping *file = NULL;
    if (!hn_path_is_folder(path) && hn_file_map(arena, path, &file, NULL) != HONE_OK)
        return HN_OF_TENSORS;
    source.bytes = file ? file->bytes : source.bytes;
    source.has_extension = hn_is_image_name(path);
    if (hn_is_test_data(&source) || hn_is_numpy(&source))
        return HN_OF_TENSORS;
    return hn_is_images(&source) ? HN_OF_FILES : HN_OF_ANYTHING_ELSE;
}

bool hn_is_sample_in_folder(const char *name)
{
    static const char *const prepared[] = {".wav",     ".flac", ".mp3",         ".ogg",
                                           ".opus",    ".aiff", "metadata.csv", "metadata.jsonl",
                                           ".parquet", ".arrow"};
    for (size_t i = 0; i < HN_COUNT(prepared); i++)
        if (hn_ends_with_nocase(name, prepared[i]))
            return true;
    for (const reader *r = readers; r < readers + HN_COUNT(readers); r++)
        if (r->storage == FOLDER && is_named_for(r, name))
            return true;
    return false;
}

static hone_status find_reader(hn_data_source *source, bool for_labels, const reader **out,
                               hone_error *err)
{
    bool is_folder = !for_labels && hn_path_is_folder(source->path);
    if (!is_folder) {
        const hn_mapping *file;
        HN_TRY(hn_file_map(source->arena, source->path, &file, err));
        source->bytes = file->bytes;
    }
    for (const reader *r = readers; r < readers + HN_COUNT(readers); r++) {
        if ((for_labels && !r->read_labels) || (is_folder && r->storage != FOLDER))
            continue;
        if (r->storage == TEXT && !source->text)
            HN_TRY(hn_data_text(source->arena, source->bytes, &source->text, err));
        source->has_extension = !for_labels && is_named_for(r, source->path);
        *out = r;
        if (!r->recognizes || r->recognizes(source))
            break;
    }
    return HONE_OK;
}

static hone_status refuse_empty_folder(hn_arena *arena, hone_error *err)
{
    hn_text folders = {.arena = arena}, files = {.arena = arena};
    for (const reader *r = readers; r < readers + HN_COUNT(readers); r++) {
        hn_text *list = r->storage == FOLDER ? &folders : &files;
        hn_text_printf(list, "%s%s",
                       !list->size      ? ""
                       : list == &files ? ", "
                                        : ", and no ",
                       r->name);
    }
    return hn_fail(err, HONE_ERROR_DATA,
                   "the folder holds no %s; name one that does, or a single file (%s)",
                   hn_text_string(&folders), hn_text_string(&files));
}

hone_status hn_read_samples(hn_data_source source, hn_dataset *out, hone_error *err)
{
    *out = (hn_dataset){0};
    const reader *r = NULL;
    HN_TRY(find_reader(&source, false, &r, err));
    HN_TRY(r->read_samples(&source, out, err));
    return out->count ? HONE_OK : refuse_empty_folder(source.arena, err);
}

hone_status hn_read_labels(hn_data_source source, hn_label_table *out, hone_error *err)
{
    *out = (hn_label_table){0};
    const reader *r = NULL;
    HN_TRY(find_reader(&source, true, &r, err));
    return r->read_labels(&source, out, err);
}
