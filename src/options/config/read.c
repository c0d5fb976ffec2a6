#include "options/config/read.h"

#include <math.h>

#include "base/number.h"
#include "kernels/operators.h"
#include "options/config/file.h"
#include "passes/winml_names.h"

enum { MOST_VALUES = 100000 };

typedef struct reader {
    hn_arena *arena;
    hn_config *config;
    hn_config_keys keys;
    hn_map seen;     /* keys, however they were spelled */
    bool no_context; /* enable_ep_context is false */
    hone_error *err;
} reader;

/* One key of the file. */
typedef struct member {
    const hn_config_key *key;
    const char *place;
    json_t *value;
} member;

static hn_value_form form_of(const hn_config_key *key)
{
    return key->option->type->form;
}

static hone_status refuse(const reader *r, const member *m, const char *expected)
{
    return hn_fail(r->err, HONE_ERROR_DATA, "%s takes %s", m->place, expected);
}

/* As it would be typed after a flag. NULL for what is no single value. */
static const char *show_scalar(hn_arena *arena, const json_t *value)
{
    if (json_is_boolean(value))
        return json_is_true(value) ? "true" : "false";
    if (json_is_integer(value))
        return hn_format(arena, "%lld", (long long)json_integer_value(value));
    if (!json_is_real(value))
        return json_string_value(value);
    double real = json_real_value(value); /* 1e15 may stand for a whole number */
    return real == floor(real) && fabs(real) < 0x1p63 ? hn_format(arena, "%lld", (long long)real)
                                                      : hn_show_real(arena, real);
}

/* A single value as it is, or those of a list between commas. */
static const char *show_joined(hn_arena *arena, const json_t *value)
{
    if (!json_is_array(value))
        return show_scalar(arena, value);
    hn_text text = {.arena = arena};
    for (size_t i = 0; i < json_array_size(value); i++) {
        const char *item = show_scalar(arena, json_array_get(value, i));
        if (!item)
            return NULL;
        hn_text_printf(&text, "%s%s", i ? "," : "", item);
    }
    return hn_text_string(&text);
}

static hone_status read_switch(const reader *r, const member *m, bool *out)
{
    return hn_config_switch(m->value, out) ? HONE_OK : refuse(r, m, "true or false");
}

/* Beside the config, unless it is only found from the working folder, as winml takes it. */
static const char *locate(const reader *r, const hn_config_key *key, const char *value)
{
    const char *path = hn_option_path(key->option, value);
    if (hn_path_root_size(path) || !*path)
        return value;
    const char *beside = hn_path_join(r->arena, hn_path_folder(r->arena, r->config->path), path);
    if (!hn_path_exists(beside) && (hn_path_exists(path) || form_of(key) != HN_AS_PATH))
        return value;
    return hn_format(r->arena, "%.*s%s", (int)(path - value), value, beside);
}

static hone_status add_entry(const reader *r, const member *m, const char *value)
{
    if (!value)
        return refuse(r, m,
                      form_of(m->key) == HN_AS_NUMBERS ? "a number, or a list of numbers"
                                                       : "a single value, not a list or a map");
    if (r->config->entries.count == MOST_VALUES)
        return hn_fail(r->err, HONE_ERROR_DATA, "%s is too long: a config holds at most %d values",
                       m->place, MOST_VALUES);
    if (hn_holds_paths(m->key->option))
        value = locate(r, m->key, value);
    HN_PUSH(r->arena, r->config->entries, (hn_config_entry){m->key, m->place, value});
    return HONE_OK;
}

static hone_status read_list(const reader *r, const member *m)
{
    bool is_list = json_is_array(m->value);
    for (size_t i = 0; i < (is_list ? json_array_size(m->value) : 1); i++) {
        const char *item = show_scalar(r->arena, is_list ? json_array_get(m->value, i) : m->value);
        if (!item || !*item)
            return refuse(r, m, "a list of names, or null");
        HN_TRY(add_entry(r, m, item));
    }
    return HONE_OK;
}

static hone_status read_pairs(const reader *r, const member *m)
{
    static const char expected[] = "a map of names to values, or null";
    if (!json_is_object(m->value))
        return refuse(r, m, expected);
    const char *name;
    json_t *value;
    json_object_foreach (m->value, name, value) {
        if (json_is_null(value))
            continue;
        const char *text = show_joined(r->arena, value);
        if (!text)
            return refuse(r, m, expected);
        HN_TRY(add_entry(r, m, hn_format(r->arena, "%s=%s", name, text)));
    }
    return HONE_OK;
}

/* A precision, or one of winml's three names. */
static hone_status read_mode(const reader *r, const member *m)
{
    static const char expected[] = "auto, qdq (or static), dynamic, fp16, w8 or int4";
    hn_config *config = r->config;
    const char *mode = json_string_value(m->value),
               *modes[HN_PRECISION_COUNT + 3] = {"qdq", "static", "rtn"};
    if (!mode)
        return refuse(r, m, expected);
    config->calibrated = hn_streq_nocase(mode, "qdq") || hn_streq_nocase(mode, "static");
    for (int i = 0; i < HN_PRECISION_COUNT; i++) {
        modes[3 + i] = hn_precision_names[i];
        if (hn_streq_nocase(mode, hn_precision_names[i]) ||
            (i == HN_PRECISION_INT4 && hn_streq_nocase(mode, "rtn"))) {
            config->has_precision = true;
            config->precision = (hn_precision)i;
        }
    }
    if (config->calibrated || config->has_precision)
        return HONE_OK;
    const char *nearest = hn_nearest(mode, modes, HN_COUNT(modes));
    return hn_fail(r->err, HONE_ERROR_DATA, "%s takes %s, not '%s'%s", m->place, expected, mode,
                   nearest ? hn_format(r->arena, "; did you mean '%s'?", nearest) : "");
}

static hone_status read_own_key(reader *r, const member *m)
{
    const char *name = m->key->name;
    if (hn_streq(name, "mode"))
        return read_mode(r, m);
    if (hn_streq(name, "rtn_bits"))
        return json_number_value(m->value) == 4 ? HONE_OK
                                                : refuse(r, m, "only 4; for 8 bits the mode is w8");
    if (hn_streq(name, "origin"))
        r->config->origin = m->value;
    if (hn_streq(name, "kernels"))
        r->config->kernels = m->value;
    if (!*m->key->section)
        return HONE_OK;
    bool on;
    HN_TRY(read_switch(r, m, &on));
    if (hn_streq(name, "validate"))
        r->config->no_validate = !on;
    else if (hn_streq(name, "enable_ep_context"))
        r->no_context = !on;
    else if (!on) /* fp16 always keeps the types of inputs and outputs */
        HN_PUSH(r->arena, r->config->unused, m->place);
    return HONE_OK;
}

static hone_status read_section(reader *r, const char *section, const char *place, json_t *object);

static hone_status enter_section(reader *r, const member *m)
{
    hn_config *config = r->config;
    const char *name = m->key->name;
    hn_mention *mention = hn_streq(name, "search")    ? &config->search
                          : hn_streq(name, "optim")   ? &config->optim
                          : hn_streq(name, "quant")   ? &config->quant
                          : hn_streq(name, "compile") ? &config->compile
                                                      : NULL;
    if (mention)
        *mention = json_is_null(m->value) ? HN_SKIPPED : HN_ASKED;
    if (!json_is_object(m->value) && !json_is_null(m->value))
        return refuse(r, m, mention ? "a map of keys, or null to skip the stage" : "a map of keys");
    return read_section(r, name, m->place, m->value);
}

static hone_status read_member(reader *r, const member *m)
{
    if (m->key->role == HN_KEY_SECTION)
        return enter_section(r, m);
    if (json_is_null(m->value))
        return HONE_OK;
    if (m->key->role == HN_KEY_OWN)
        return read_own_key(r, m);
    if (m->key->role == HN_KEY_UNUSED) {
        HN_PUSH(r->arena, r->config->unused, m->place);
        return HONE_OK;
    }
    switch (form_of(m->key)) {
    case HN_AS_PATHS:
    case HN_AS_NAMES:
    case HN_AS_TEXTS:
        return read_list(r, m);
    case HN_AS_PAIRS:
        return read_pairs(r, m);
    case HN_AS_SWITCH: {
        bool on;
        HN_TRY(read_switch(r, m, &on));
        return add_entry(r, m, on ? "true" : "false");
    }
    case HN_AS_NUMBERS:
        return add_entry(r, m, show_joined(r->arena, m->value));
    default:
        return add_entry(r, m, show_scalar(r->arena, m->value));
    }
}

/* An optimizer's config, which is a flat map of them, serves as a build's too. */
static bool holds_capabilities(const char *section)
{
    return !*section || hn_streq(section, "optim");
}

static hone_status unknown_key(const reader *r, const char *section, const char *name,
                               const char *place)
{
    hn_strings names = {0};
    const hn_config_key *elsewhere = NULL;
    for (const hn_config_key *key = r->keys.items; key < r->keys.items + r->keys.count; key++) {
        if (hn_config_key_find(r->keys, section, key->name))
            HN_PUSH(r->arena, names, key->name);
        else if (!elsewhere && hn_streq_nocase(key->name, name))
            elsewhere = key;
    }
    for (int i = 0; holds_capabilities(section) && i < HN_CAP_COUNT; i++)
        HN_PUSH(r->arena, names, hn_capabilities[i].name);
    const char *nearest = hn_nearest(name, names.items, names.count);
    const char *hint = "`hone config` shows the keys";
    if (elsewhere && *elsewhere->section)
        hint = hn_format(r->arena, "it belongs in '%s'", elsewhere->section);
    else if (elsewhere)
        hint = "it belongs at the top level";
    else if (nearest)
        hint = hn_format(r->arena, "did you mean '%s'?", nearest);
    else if (hn_streq(section, "optim"))
        hint = "`hone optimize --list-capabilities` lists those of 'optim'";
    return hn_fail(r->err, HONE_ERROR_DATA, "unknown key '%s'; %s", place, hint);
}

static hone_status read_capability(const reader *r, const char *section, const char *name,
                                   const member *m)
{
    bool known = hn_capability_find(name) != HN_CAP_COUNT;
    const hn_winml_name *foreign = hn_winml_name_find(name);
    if (!holds_capabilities(section) || (!known && !foreign))
        return unknown_key(r, section, name, m->place);
    if (json_is_null(m->value))
        return HONE_OK;
    bool enabled;
    HN_TRY(read_switch(r, m, &enabled));
    if (known || (enabled && foreign->count))
        HN_PUSH(r->arena, r->config->capabilities,
                (hn_given){hn_option_named(enabled ? "enable" : "disable"), name});
    else
        HN_PUSH(r->arena, r->config->unused, m->place);
    return HONE_OK;
}

static hone_status read_section(reader *r, const char *section, const char *place, json_t *object)
{
    const char *name;
    json_t *value;
    json_object_foreach (object, name, value) {
        member m = {hn_config_key_find(r->keys, section, name),
                    *place ? hn_format(r->arena, "%s.%s", place, name) : name, value};
        if (!m.key) {
            HN_TRY(read_capability(r, section, name, &m));
            continue;
        }
        void **earlier = hn_map_slot(&r->seen, HN_KEY(m.key));
        if (*earlier)
            return hn_fail(r->err, HONE_ERROR_DATA, "'%s' and '%s' are the same key; drop one",
                           (const char *)*earlier, m.place);
        *earlier = (void *)m.place;
        HN_TRY(read_member(r, &m));
    }
    return HONE_OK;
}

/* Comes first, since a newer config may have keys that would be unknown. */
static hone_status read_version(json_t *root, double *out, hone_error *err)
{
    const char *name;
    json_t *value;
    json_object_foreach (root, name, value) {
        if (!hn_spells_name(name, "config_version"))
            continue;
        double version = *out = json_number_value(value);
        if (version > HN_CONFIG_VERSION)
            return hn_fail(err, HONE_ERROR_DATA,
                           "it is of version %g, and hone %s reads up to version %d; use a newer "
                           "hone, or write it again with `hone config`",
                           version, HONE_VERSION, HN_CONFIG_VERSION);
        if (version < 1 && !json_is_null(value))
            return hn_fail(err, HONE_ERROR_DATA, "config_version takes a number, such as %d",
                           HN_CONFIG_VERSION);
    }
    return HONE_OK;
}

/* winml's default mode is static, so keys that only it has imply it. */
static bool implies_calibration(const hn_config *config)
{
    for (size_t i = 0; i < config->entries.count; i++) {
        const hn_config_key *key = config->entries.items[i].key;
        if (hn_key_applies(key, HN_PRECISION_INT8) && !hn_key_applies(key, HN_PRECISION_AUTO))
            return true;
    }
    return false;
}

/* Version 2 changed these defaults, and a recorded recipe must stay what it was. */
static void add_defaults_of_version_1(const reader *r)
{
    static const char *const defaults[][2] = {{"activation_scale", "tensor"},
                                              {"float_channels", "false"},
                                              {"gptq", "false"},
                                              {"wide_head", "false"}};
    hn_precision precision = r->config->precision;
    for (size_t i = 0; precision != HN_PRECISION_AUTO && i < HN_COUNT(defaults); i++) {
        const hn_config_key *key = hn_config_key_find(r->keys, "quant", defaults[i][0]);
        if (hn_key_applies(key, precision) && !hn_config_entry_for(r->config, key->option->name))
            HN_PUSH(r->arena, r->config->entries,
                    (hn_config_entry){key, key->option->key, defaults[i][1]});
    }
}

static hone_status read_root(hn_arena *arena, const char *path, json_t *root, const char *place,
                             hn_config *out, hone_error *err)
{
    *out = (hn_config){.path = path, .root = root};
    out->is_empty = json_object_size(root) == 0;
    reader r = {arena, out, hn_list_config_keys(arena), .seen = {.arena = arena}, .err = err};
    double version = 0;
    if (read_version(root, &version, err) != HONE_OK ||
        read_section(&r, "", place, root) != HONE_OK)
        return hn_fail(err, HONE_ERROR_DATA, "config '%s': %s", path, hn_message(err));
    if (version == 1)
        add_defaults_of_version_1(&r);
    if (r.no_context)
        out->compile = HN_SKIPPED;
    out->calibrated |= !out->has_precision && implies_calibration(out);
    return HONE_OK;
}

hone_status hn_config_read(hn_arena *arena, const char *path, hn_config *out, hone_error *err)
{
    *out = (hn_config){.path = path};
    json_t *root;
    HN_TRY(hn_config_load(arena, path, &root, err));
    return read_root(arena, path, root, "", out, err);
}

hone_status hn_config_for_kernels(hn_arena *arena, const hn_config *config, hn_config *out,
                                  int *run, hone_error *err)
{
    static const char *const own[] = {"optim", "optim_level", "quant"};
    json_t *recipe = config->kernels, *root = hn_document_new(arena);
    int64_t given = hn_get_int(recipe, "run");
    *run = given == HK_SHORT_RUN || given == HK_LONG_RUN ? (int)given : 0;
    hn_put_members(root, config->root);
    for (size_t i = 0; i < HN_COUNT(own); i++)
        hn_put_shared(root, own[i], hn_get(recipe, own[i]));
    if (*run)
        HN_TRY(read_root(arena, config->path, root, "kernels", out, err));
    if (*run && out->quant == HN_SKIPPED)
        out->precision = HN_PRECISION_FP32;
    if (*run && json_object_size(recipe) == 1 + HN_COUNT(own) && config->search == HN_SKIPPED &&
        (out->precision == HN_PRECISION_FP32 || out->precision == HN_PRECISION_DYNAMIC ||
         out->precision == HN_PRECISION_INT4 || out->precision == HN_PRECISION_W8))
        return HONE_OK;
    return hn_fail(err, HONE_ERROR_DATA,
                   "config '%s': kernels takes what a build records there, with search null: run "
                   "(%d or %d), optim, optim_level, and quant, null or of the mode dynamic, int4 "
                   "or w8; or drop it",
                   config->path, HK_SHORT_RUN, HK_LONG_RUN);
}

const hn_config_entry *hn_config_entry_for(const hn_config *config, const char *option)
{
    for (size_t i = config->entries.count; i-- > 0;) {
        if (hn_streq(config->entries.items[i].key->option->name, option))
            return &config->entries.items[i];
    }
    return NULL;
}
