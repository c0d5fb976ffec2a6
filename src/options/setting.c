#include "options/setting.h"

#include "base/number.h"

hone_status hn_refuse_setting(const hn_setting *s, const char *expected)
{
    if (s->place)
        return hn_fail(s->err, HONE_ERROR_DATA, "%s takes %s, not '%s'", s->place, expected,
                       s->value);
    return hn_fail(s->err, HONE_ERROR_ARGUMENT, "--%s takes %s, not '%s'", s->option->name,
                   expected, s->value);
}

/* Words */

const char *hn_list_in_words(hn_arena *arena, hn_strings items, const char *conjunction)
{
    hn_text list = {.arena = arena};
    for (size_t i = 0; i < items.count; i++) {
        if (i > 0 && i + 1 == items.count)
            hn_text_printf(&list, " %s %s", conjunction, items.items[i]);
        else
            hn_text_printf(&list, "%s%s", i ? ", " : "", items.items[i]);
    }
    return hn_text_string(&list);
}

hone_status hn_choose_word(const hn_setting *s, const char *const *words, size_t count, int *index)
{
    hn_strings known = {0};
    for (*index = 0; *index < (int)count; ++*index) {
        if (words[*index] && hn_streq_nocase(s->value, words[*index]))
            return HONE_OK;
        if (words[*index])
            HN_PUSH(s->arena, known, words[*index]);
    }
    hone_status status = hn_refuse_setting(s, hn_list_in_words(s->arena, known, "or"));
    const char *nearest = hn_nearest(s->value, known.items, known.count);
    if (nearest)
        hn_explain(s->err, "%s; did you mean '%s'?", hn_message(s->err), nearest);
    return status;
}

/* The field is an enum, whose values index the row's words. */
static hone_status set_word(const hn_setting *s)
{
    return hn_choose_word(s, s->option->words, (size_t)s->option->most, s->field);
}

static void show_word(hn_showing *s)
{
    if (s->stated || *(const int *)s->field != *(const int *)s->usual)
        HN_PUSH(s->arena, s->values, s->option->words[*(const int *)s->field]);
}

static const char *const toggle_words[] = {[HN_ON] = "true", [HN_OFF] = "false"};

static hone_status set_toggle(const hn_setting *s)
{
    return hn_choose_word(s, toggle_words, HN_COUNT(toggle_words), s->field);
}

static void show_toggle(hn_showing *s)
{
    if (*(const hn_toggle *)s->field != HN_UNSAID)
        HN_PUSH(s->arena, s->values, toggle_words[*(const hn_toggle *)s->field]);
}

static hone_status set_switch(const hn_setting *s)
{
    int toggle;
    HN_TRY(hn_choose_word(s, toggle_words, HN_COUNT(toggle_words), &toggle));
    *(bool *)s->field = toggle == HN_ON;
    return HONE_OK;
}

static void show_switch(hn_showing *s)
{
    if (*(const bool *)s->field)
        HN_PUSH(s->arena, s->values, "true");
}

/* Numbers */

bool hn_is_integer_between(const char *text, int64_t least, int64_t most, int64_t *number)
{
    const char *end = hn_read_int(text, number);
    return end && !*end && *number >= least && *number <= most;
}

static hone_status set_integer(const hn_setting *s)
{
    if (hn_is_integer_between(s->value, s->option->least, s->option->most, s->field))
        return HONE_OK;
    return hn_refuse_setting(s, hn_format(s->arena, "a whole number from %lld to %lld",
                                          (long long)s->option->least, (long long)s->option->most));
}

static void show_integer(hn_showing *s)
{
    const int64_t *number = s->field;
    if (*number != *(const int64_t *)s->usual)
        HN_PUSH(s->arena, s->values, hn_format(s->arena, "%lld", (long long)*number));
}

static hone_status set_real(const hn_setting *s, bool may_be_zero, double most,
                            const char *expected)
{
    double *number = s->field;
    const char *end = hn_read_real(s->value, number);
    bool fits = end && !*end && *number >= (double)s->option->least && *number <= most;
    return fits && (may_be_zero || *number > 0) ? HONE_OK : hn_refuse_setting(s, expected);
}

static hone_status set_limit(const hn_setting *s)
{
    int most = (int)s->option->most;
    return set_real(s, true, most,
                    hn_format(s->arena, "a number from 0 to %d, such as 0.02", most));
}

static hone_status set_fraction(const hn_setting *s)
{
    return set_real(s, false, 1, "a number above 0 and at most 1, such as 0.99");
}

static hone_status set_seconds(const hn_setting *s)
{
    return set_real(s, false, 86400, "seconds, above 0 and at most 86400, such as 10 or 0.5");
}

static hone_status set_percentage(const hn_setting *s)
{
    return set_real(s, true, 100,
                    hn_format(s->arena, "a number from %d to 100, without a percent sign",
                              (int)s->option->least));
}

static void show_real(hn_showing *s)
{
    const double *number = s->field;
    if (s->stated || *number != *(const double *)s->usual)
        HN_PUSH(s->arena, s->values, hn_show_real(s->arena, *number));
}

/* Text, and lists of it */

hone_status hn_set_text(const hn_setting *s)
{
    *(const char **)s->field = hn_strdup(s->arena, s->value);
    return HONE_OK;
}

void hn_show_text(hn_showing *s)
{
    const char *text = *(const char *const *)s->field;
    if (text)
        HN_PUSH(s->arena, s->values, text);
}

hone_status hn_add_text(const hn_setting *s)
{
    HN_PUSH(s->arena, *(hn_strings *)s->field, hn_strdup(s->arena, s->value));
    return HONE_OK;
}

void hn_show_texts(hn_showing *s)
{
    s->values = *(const hn_strings *)s->field;
}

hone_status hn_split_names(const hn_setting *s, hn_strings *names)
{
    size_t before = names->count;
    for (const char *at = s->value + strspn(s->value, ", "); *at; at += strspn(at, ", ")) {
        size_t span = strcspn(at, ","), length = span;
        while (at[length - 1] == ' ')
            length--;
        HN_PUSH(s->arena, *names,
                hn_string_from(s->arena, (hn_bytes){(const uint8_t *)at, length}));
        at += span;
    }
    return names->count > before ? HONE_OK : hn_refuse_setting(s, "names between commas");
}

static hone_status add_names(const hn_setting *s)
{
    return hn_split_names(s, s->field);
}

/* A config has a list, so a name in it may hold a comma. */
static hone_status add_whole_names(const hn_setting *s)
{
    return s->place ? hn_add_text(s) : add_names(s);
}

const hn_option_type hn_switch_type = {"switch", HN_AS_SWITCH, set_switch, .show = show_switch},
                     hn_toggle_type = {"switch", HN_AS_SWITCH, set_toggle, show_toggle,
                                       HN_FLAG_NEGATABLE},
                     hn_integer_type = {"integer", HN_AS_INTEGER, set_integer,
                                        .show = show_integer},
                     hn_limit_type = {"limit", HN_AS_REAL, set_limit, .show = show_real},
                     hn_fraction_type = {"limit", HN_AS_REAL, set_fraction, .show = show_real},
                     hn_percentage_type = {"real", HN_AS_REAL, set_percentage, .show = show_real},
                     hn_seconds_type = {"real", HN_AS_REAL, set_seconds, .show = show_real},
                     hn_word_type = {"text", HN_AS_TEXT, set_word, .show = show_word},
                     hn_text_type = {"text", HN_AS_TEXT, hn_set_text, .show = hn_show_text},
                     hn_path_type = {"path", HN_AS_PATH, hn_set_text, .show = hn_show_text},
                     hn_source_type = {"path", HN_AS_PATH_OR_ID, hn_set_text, .show = hn_show_text},
                     hn_columns_type = {"columns", HN_AS_TEXTS, hn_add_text, .show = hn_show_texts},
                     hn_output_type = {"path", HN_AS_PATH, hn_set_text, .show = hn_show_text},
                     hn_files_type = {"paths", HN_AS_PATHS, hn_add_text, hn_show_texts,
                                      HN_FLAG_FILES},
                     hn_libraries_type = {"paths", HN_AS_PATHS, hn_add_text, .show = hn_show_texts},
                     hn_names_type = {"names", HN_AS_NAMES, add_whole_names, .show = hn_show_texts},
                     hn_operators_type = {"names", HN_AS_TEXTS, add_names, .show = hn_show_texts};
