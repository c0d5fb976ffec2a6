#include "options/config/file.h"

#include <yaml.h>

#include "base/json.h"
#include "base/map.h"
#include "os/encoding.h"
#include "os/file.h"

enum { LARGEST_FILE = 4 << 20, MOST_REPEATED = 1 << 20, DEEPEST_NESTING = 64 };

typedef struct reader {
    hn_arena *arena;
    const char *path;
    hn_bytes text;
    yaml_parser_t parser;
    yaml_event_t event;
    hn_map anchors;
    size_t repeated; /* bytes that the aliases so far stand for */
    hone_error *err;
} reader;

typedef struct anchored {
    json_t *value;
    size_t size; /* of its text, with its own aliases spelled out */
} anchored;

static hone_status fail_at(const reader *r, size_t line, const char *problem)
{
    return hn_fail(r->err, HONE_ERROR_DATA, "config '%s', line %zu: %s", r->path, line, problem);
}

static hone_status fail_here(const reader *r, const char *problem)
{
    return fail_at(r, r->event.start_mark.line + 1, problem);
}

/* `end` is how far the parser has read, which is just past what it did not expect. */
static const char *json_advice(hn_bytes text, size_t end)
{
    int found = end > 0 && end <= text.size ? text.data[end - 1] : 0;
    return found == '/' || found == '#'   ? "; JSON has no comments, but a .yaml file may, after #"
           : found == '}' || found == ']' ? "; JSON allows no comma after the last item"
                                          : "";
}

static hone_status read_json(const reader *r, json_t *parent, const char *key)
{
    json_error_t problem;
    json_t *value =
        hn_json_load(r->arena, r->text, JSON_DECODE_ANY | JSON_REJECT_DUPLICATES, &problem);
    if (!value)
        return fail_at(r, problem.line > 0 ? (size_t)problem.line : 1,
                       hn_format(r->arena, "%s%s", problem.text,
                                 json_error_code(&problem) == json_error_invalid_syntax
                                     ? json_advice(r->text, (size_t)problem.position)
                                     : ""));
    hn_put_shared(parent, key, value);
    return HONE_OK;
}

static size_t line_of_offset(hn_bytes text, size_t offset)
{
    size_t line = 1;
    for (size_t i = 0; i < offset && i < text.size; i++)
        line += text.data[i] == '\n';
    return line;
}

static hone_status advance(reader *r)
{
    yaml_event_delete(&r->event);
    const yaml_parser_t *parser = &r->parser;
    if (yaml_parser_parse(&r->parser, &r->event))
        return HONE_OK;
    if (parser->error == YAML_MEMORY_ERROR)
        hn_out_of_memory();
    if (parser->error == YAML_READER_ERROR)
        return fail_at(r, line_of_offset(r->text, parser->problem_offset), parser->problem);
    size_t at = parser->problem_mark.line + 1;
    if (strstr(parser->problem, "cannot start any token")) /* libyaml has no code for it */
        return fail_at(r, at,
                       "a tab or other character that YAML forbids here; indent with spaces");
    return fail_at(r, at, parser->problem);
}

static bool is_any_of(const char *word, const char *a, const char *b, const char *c)
{
    return hn_streq_nocase(word, a) || hn_streq_nocase(word, b) || hn_streq_nocase(word, c);
}

bool hn_config_switch(const json_t *value, bool *on)
{
    const char *word = json_is_string(value) ? json_string_value(value) : "";
    *on = json_is_true(value) || is_any_of(word, "true", "yes", "on");
    return *on || json_is_false(value) || is_any_of(word, "false", "no", "off");
}

/* What a scalar without quotes stands for, or NULL if it is just a string. */
static json_t *plain_value(hn_arena *arena, const char *word)
{
    if (hn_streq_nocase(word, "true") || hn_streq_nocase(word, "false"))
        return json_boolean(hn_streq_nocase(word, "true"));
    if (is_any_of(word, "null", "~", ""))
        return json_null();
    json_t *number = hn_json_load(arena, hn_bytes_of(word + (*word == '+')), JSON_DECODE_ANY, NULL);
    return json_is_number(number) ? number : NULL;
}

static void read_scalar(const reader *r, json_t *parent, const char *key)
{
    const char *word = (const char *)r->event.data.scalar.value;
    json_t *value = r->event.data.scalar.plain_implicit ? plain_value(r->arena, word) : NULL;
    if (value)
        hn_put_shared(parent, key, value);
    else
        hn_put_string(parent, key, word);
}

static hone_status read_node(reader *r, json_t *parent, const char *key, int depth);

static hone_status read_sequence(reader *r, json_t *array, int depth)
{
    for (;;) {
        HN_TRY(advance(r));
        if (r->event.type == YAML_SEQUENCE_END_EVENT)
            return HONE_OK;
        HN_TRY(read_node(r, array, NULL, depth));
    }
}

static hone_status read_mapping(reader *r, json_t *object, int depth)
{
    for (;;) {
        HN_TRY(advance(r));
        if (r->event.type == YAML_MAPPING_END_EVENT)
            return HONE_OK;
        if (r->event.type != YAML_SCALAR_EVENT)
            return fail_here(r, "a key must be a plain name");
        const char *key = hn_strdup(r->arena, (const char *)r->event.data.scalar.value);
        if (json_object_get(object, key))
            return fail_here(r, hn_format(r->arena, "duplicate key '%s'", key));
        HN_TRY(advance(r));
        HN_TRY(read_node(r, object, key, depth));
    }
}

static hone_status read_alias(reader *r, json_t *parent, const char *key)
{
    const char *name = (const char *)r->event.data.alias.anchor;
    const anchored *found = hn_map_get(&r->anchors, hn_bytes_of(name));
    if (!found)
        return fail_here(r, hn_format(r->arena, "no anchor '%s' comes before this alias", name));
    r->repeated += found->size;
    if (r->repeated > MOST_REPEATED)
        return fail_here(r, "its aliases stand for more than 1 MiB of text");
    hn_put_shared(parent, key, found->value);
    return HONE_OK;
}

static const char *anchor_of(const reader *r)
{
    const yaml_event_t *event = &r->event;
    const yaml_char_t *name = event->type == YAML_SCALAR_EVENT ? event->data.scalar.anchor
                              : event->type == YAML_MAPPING_START_EVENT
                                  ? event->data.mapping_start.anchor
                                  : event->data.sequence_start.anchor;
    return name ? hn_strdup(r->arena, (const char *)name) : NULL;
}

/* Reads the node that the current event begins, and leaves its last event current. */
static hone_status read_node(reader *r, json_t *parent, const char *key, int depth)
{
    if (depth > DEEPEST_NESTING)
        return fail_here(r, "the values are nested too deeply, more than 64 levels");
    if (r->event.type == YAML_ALIAS_EVENT)
        return read_alias(r, parent, key);
    const char *anchor = anchor_of(r);
    size_t start = r->event.start_mark.index + r->repeated;
    if (r->event.type == YAML_SCALAR_EVENT)
        read_scalar(r, parent, key);
    else if (r->event.type == YAML_MAPPING_START_EVENT)
        HN_TRY(read_mapping(r, hn_put_object(parent, key), depth + 1));
    else
        HN_TRY(read_sequence(r, hn_put_array(parent, key), depth + 1));
    /* Known only once complete, so that no value can hold itself. */
    if (anchor) {
        anchored whole = {key ? json_object_get(parent, key)
                              : json_array_get(parent, json_array_size(parent) - 1),
                          r->event.end_mark.index + r->repeated - start};
        *hn_map_slot(&r->anchors, hn_bytes_of(anchor)) = HN_COPY(r->arena, anchored, &whole, 1);
    }
    return HONE_OK;
}

static void release_parser(void *resource)
{
    reader *r = resource;
    yaml_event_delete(&r->event);
    yaml_parser_delete(&r->parser);
}

static hone_status read_yaml(reader *r, json_t *parent, const char *key)
{
    if (!yaml_parser_initialize(&r->parser))
        hn_out_of_memory();
    hn_arena_defer(r->arena, release_parser, r);
    yaml_parser_set_input_string(&r->parser, r->text.data, r->text.size);
    do {
        HN_TRY(advance(r));
        if (r->event.type != YAML_DOCUMENT_START_EVENT)
            continue;
        HN_TRY(advance(r));
        if (r->event.type == YAML_SCALAR_EVENT && r->event.data.scalar.length == 0)
            continue; /* a stray "---" */
        if (hn_get(parent, key))
            return fail_here(r, "a second document begins; a config has only one");
        HN_TRY(read_node(r, parent, key, 0));
    } while (r->event.type != YAML_STREAM_END_EVENT);
    return HONE_OK;
}

static bool is_blank(hn_bytes text)
{
    for (size_t i = 0; i < text.size; i++) {
        if (!text.data[i] || !strchr(" \t\r\n", text.data[i]))
            return false;
    }
    return true;
}

hone_status hn_config_load(hn_arena *arena, const char *path, json_t **out, hone_error *err)
{
    *out = NULL;
    const hn_mapping *file;
    HN_TRY(hn_file_map(arena, path, &file, err));
    if (file->bytes.size > LARGEST_FILE)
        return hn_fail(err, HONE_ERROR_DATA, "'%s' is too large for a config, at over 4 MiB", path);

    reader *r = HN_NEW(arena, reader);
    *r = (reader){.arena = arena,
                  .path = path,
                  .text = hn_decode_text(arena, file->bytes),
                  .anchors = {.arena = arena},
                  .err = err};
    json_t *holder = hn_document_new(arena);
    if (!is_blank(r->text))
        HN_TRY(hn_ends_with_nocase(path, ".json") ? read_json(r, holder, "config")
                                                  : read_yaml(r, holder, "config"));
    json_t *config = hn_get(holder, "config");
    if (config && !json_is_object(config))
        return hn_fail(err, HONE_ERROR_DATA,
                       "config '%s' must map names to values, as in {\"gelu_fusion\": true}", path);
    *out = config ? config : hn_document_new(arena);
    return HONE_OK;
}
