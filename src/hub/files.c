#include "hub/files.h"

#include "os/file.h"

#define CONFIG "config.json"
#define ENCODER "encoder_model.onnx"

/* The first few show that a folder has a tokenizer or a processor. */
enum { SIGNS = 4 };
static const char *processor_names[] = {
    "tokenizer.json",
    "tokenizer_config.json",
    "preprocessor_config.json",
    "processor_config.json",
    CONFIG,
    "generation_config.json",
    "sentence_bert_config.json",
    "pooling.json", /* hone's own, in place of sentence-transformers' folder */
    "special_tokens_map.json",
    "added_tokens.json",
    "normalizer.json",
    "chat_template.jinja",
    "vocab.txt",
    "vocab.json",
    "merges.txt",
    "bpe.codes",
    "spiece.model",
    "spm.model",
    "tokenizer.model",
    "sentencepiece.bpe.model",
    "source.spm",
    "target.spm"};

static bool is_id_word(const char *word, size_t size)
{
    for (size_t i = 0; i < size; i++)
        if (!hn_is_letter(word[i]) && !hn_is_digit(word[i]) && !(i && strchr("-_.", word[i])))
            return false;
    return size > 0;
}

/* A name with an owner may have dots, as in timm/resnet18.a1_in1k. */
bool hn_may_be_model_id(hn_arena *arena, const char *word)
{
    static const char *const extensions[] = {".onnx", ".onnxtxt", ".ort", ".pb",
                                             ".pt",   ".pth",     ".bin", ".safetensors"};
    size_t owner = strcspn(word, "/");
    if (!is_id_word(word, owner) || hn_path_exists(hn_format(arena, "%.*s", (int)owner, word)))
        return false;
    for (size_t i = 0; i < HN_COUNT(extensions); i++)
        if (hn_ends_with_nocase(word, extensions[i]))
            return false;
    return word[owner] ? is_id_word(word + owner + 1, strlen(word + owner + 1))
                       : !strchr(word, '.');
}

hn_strings hn_processor_names(void)
{
    return (hn_strings){processor_names, .count = HN_COUNT(processor_names)};
}

/* Many programs have a file of that name, and theirs may hold secrets. */
static bool describes_model(hn_arena *arena, const char *path)
{
    const hn_mapping *file;
    if (hn_file_map(arena, path, &file, NULL) != HONE_OK)
        return false;
    const char *text = hn_string_from(arena, file->bytes);
    return strstr(text, "\"model_type\"") || strstr(text, "\"pretrained_cfg\"");
}

static bool has_file(hn_arena *arena, const char *folder, const char *name)
{
    const char *path = hn_path_join(arena, folder, name);
    return hn_streq(name, CONFIG) ? describes_model(arena, path)
                                  : hn_path_info(path).kind == HN_REGULAR_FILE;
}

hn_strings hn_processor_files(hn_arena *arena, const char *folder)
{
    hn_strings names = {0};
    for (size_t i = 0; folder && i < HN_COUNT(processor_names); i++)
        if (has_file(arena, folder, processor_names[i]))
            HN_PUSH(arena, names, processor_names[i]);
    return names;
}

/* timm's models describe their processor in their config. */
static bool has_processor(hn_arena *arena, const char *folder, const hn_model *model)
{
    for (size_t i = 0; i < SIGNS; i++)
        if (has_file(arena, folder, processor_names[i]))
            return true;
    return hn_exported_task(model) && has_file(arena, folder, CONFIG);
}

const char *hn_processor_beside(hn_arena *arena, const hn_model *model)
{
    if (!*model->path)
        return NULL;
    const char *folder = hn_path_folder(arena, hn_path_absolute(arena, model->path));
    if (has_processor(arena, folder, model))
        return folder;
    /* The hub's repositories keep their ONNX files in a folder of that name. */
    const char *above = hn_path_folder(arena, folder);
    return hn_streq(hn_path_name(folder), "onnx") && has_processor(arena, above, model) ? above
                                                                                        : NULL;
}

static const char *noted(const hn_model *model, const char *key)
{
    for (size_t i = 0; i < model->metadata.count; i++) {
        const hn_metadata *entry = &model->metadata.items[i];
        if (hn_streq(entry->key, key))
            return (const char *)entry->value.data;
    }
    return NULL;
}

const char *hn_exported_task(const hn_model *model)
{
    return noted(model, "hone.task");
}

const char *hn_exported_id(const hn_model *model)
{
    return noted(model, "hone.model_id");
}

/* The names are Optimum's. Its second decoder reads a cache, and its merged one is both. */
hn_strings hn_parts_in(hn_arena *arena, const char *folder)
{
    hn_strings names = {0}, parts = {0};
    (void)hn_folder_list(arena, folder, &names, NULL);
    HN_KEEP_IF(names, i, hn_ends_with_nocase(names.items[i], ENCODER));
    if (names.count != 1)
        return parts;
    const char *encoder = hn_path_join(arena, folder, names.items[0]);
    const char *stem =
        hn_format(arena, "%.*sdecoder", (int)(strlen(encoder) - strlen(ENCODER)), encoder);
    const char *first = hn_format(arena, "%s_model.onnx", stem);
    const char *second = hn_format(arena, "%s_with_past_model.onnx", stem);
    const char *merged = hn_format(arena, "%s_model_merged.onnx", stem);
    if (!hn_path_exists(first) && !hn_path_exists(merged))
        return parts;
    HN_PUSH(arena, parts, encoder);
    HN_PUSH(arena, parts, hn_path_exists(first) ? first : merged);
    if (hn_path_exists(first) && hn_path_exists(second))
        HN_PUSH(arena, parts, second);
    return parts;
}
