#include "data/dataset.h"

#include "data/formats/cell.h"

hn_strings hn_missing_inputs(hn_arena *arena, const hn_model_inputs *inputs, hn_strings given)
{
    hn_strings missing = {0};
    for (size_t i = 0; i < inputs->count; i++)
        if (inputs->items[i].required && !hn_strings_has(given, inputs->items[i].name))
            HN_PUSH(arena, missing, inputs->items[i].name);
    return missing;
}

const char *hn_quoted_list(hn_arena *arena, hn_strings names)
{
    const size_t most_shown = 8;
    hn_text text = {.arena = arena};
    for (size_t i = 0; i < names.count && i < most_shown; i++)
        hn_text_printf(&text, "%s'%s'", i ? ", " : "", names.items[i]);
    if (names.count > most_shown)
        hn_text_add(&text, ", ...");
    return names.count ? hn_text_string(&text) : "none";
}

/* A spare key is fine, unless it looks meant for an input that would otherwise be generated. Any
 * short name is close to any other, so those count only if nothing matched. */
hone_status hn_check_spare_keys(hn_arena *arena, const char *kind, hn_strings spare,
                                hn_strings missing, bool any_match, hone_error *err)
{
    for (size_t i = 0; i < spare.count; i++) {
        const char *key = spare.items[i], *meant = hn_nearest(key, missing.items, missing.count);
        if (meant && (!any_match || strlen(key) > 3 || hn_streq_nocase(key, meant)))
            return hn_fail(err, HONE_ERROR_DATA, "the model has no input '%s'; did you mean '%s'?",
                           key, meant);
    }
    if (any_match)
        return HONE_OK;
    return hn_fail(err, HONE_ERROR_DATA,
                   "no %s is named after an input: its %ss are %s, and the inputs are %s", kind,
                   kind, hn_quoted_list(arena, spare), hn_quoted_list(arena, missing));
}

void hn_warn_of_unused_fields(hn_arena *arena, const hn_dataset *data, const char *kind,
                              const hn_logger *logger)
{
    hn_strings unused = {0};
    bool any_input = false;
    for (size_t i = 0; i < data->fields.count; i++) {
        hn_data_field field = data->fields.items[i];
        any_input |= field.is_input;
        if (!field.is_input && !hn_title_role(field.title, true))
            HN_PUSH(arena, unused, field.title);
    }
    if (unused.count && any_input)
        hn_log(logger, HONE_LOG_WARNING, "data", "these %s go to no input: %s", kind,
               hn_quoted_list(arena, unused));
}
