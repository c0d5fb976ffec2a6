/* From the words of a command line to options. */
#include "cli.h"

hone_status cli_find_command(hn_arena *arena, const char *word, const cli_command **out,
                             hone_error *err)
{
    hn_strings names = {0};
    for (const cli_command *const *command = cli_commands; *command; command++) {
        if (hn_streq(word, (*command)->name)) {
            *out = *command;
            return HONE_OK;
        }
        HN_PUSH(arena, names, (*command)->name);
    }
    HN_TRY(cli_refuse_foreign("hone", word, &(cli_word){.name = word}, err));
    if (hn_ends_with_nocase(word, ".onnx"))
        return cli_fail(err,
                        "a command comes before the model, as in 'hone inspect %s'; "
                        "'hone --help' lists the commands",
                        word);
    const char *nearest = hn_nearest(word, names.items, names.count);
    if (nearest)
        return cli_fail(err, "unknown command '%s'; did you mean '%s'?", word, nearest);
    return cli_fail(err, "unknown command '%s'; 'hone --help' lists the commands", word);
}

/* flag_count if the command has no such flag. */
static size_t index_of(const cli_call *call, const char *name)
{
    size_t i = 0;
    while (i < call->flag_count && !hn_streq(call->flags[i].name, name))
        i++;
    return i;
}

const char *cli_value(const cli_call *call, const char *name)
{
    size_t index = index_of(call, name);
    return index < call->flag_count ? call->values[index] : NULL;
}

void cli_set_value(cli_call *call, const char *name, const char *value)
{
    size_t index = index_of(call, name);
    if (index < call->flag_count)
        call->values[index] = value;
}

const char *cli_flag_not_for(const cli_call *call, unsigned stage)
{
    for (size_t i = 0; i < call->flag_count; i++)
        if (call->values[i] && !(call->flags[i].stages & stage))
            return call->flags[i].name;
    return NULL;
}

static bool negates(const char *word, const hn_option *flag)
{
    return cli_form_of(flag) == HN_FLAG_NEGATABLE && hn_starts_with(word, "--no-");
}

/* `length` is that of the word up to any '='. */
static bool spells(const char *word, size_t length, const hn_option *flag)
{
    if (word[1] != '-')
        return length == 2 && word[1] == flag->letter;
    size_t start = strlen(negates(word, flag) ? "--no-" : "--"), end = start + strlen(flag->name);
    if (length < end || strncmp(word + start, flag->name, end - start) != 0)
        return false;
    return length == end || (cli_form_of(flag) == HN_FLAG_PREFIX && word[end] == '-');
}

static hone_status unknown_flag(const cli_call *call, const char *word, size_t length,
                                hone_error *err)
{
    size_t dashes = strspn(word, "-");
    /* A guess must not be the opposite of what was meant. */
    const char *no = hn_starts_with(word + dashes, "no-") ? "no-" : "";
    size_t start = dashes + strlen(no);
    hn_strings names = {0};
    for (const hn_option *flag = call->flags; flag < call->flags + call->flag_count; flag++) {
        if (flag->help && cli_form_of(flag) == HN_FLAG_NEGATABLE)
            HN_PUSH(call->arena, names, flag->name);
        else if (flag->help && hn_starts_with(flag->name, no))
            HN_PUSH(call->arena, names, flag->name + strlen(no));
    }
    const char *stem = hn_format(call->arena, "%.*s", (int)(length - start), word + start);
    const char *nearest = strlen(stem) > 1 ? hn_nearest(stem, names.items, names.count) : NULL;
    const char *command = call->command->name;
    if (nearest)
        return cli_fail(err, "%s has no flag %.*s; did you mean --%s%s?", command, (int)length,
                        word, no, nearest);
    return cli_fail(err, "%s has no flag %.*s; see 'hone %s --help'", command, (int)length, word,
                    command);
}

/* The flag that is being read. An alias changes its name, and may fix its value. */
typedef struct spelling {
    const char *name;
    size_t length;
    const char *attached; /* what follows its '=', or NULL */
    bool is_fixed;        /* that comes from an alias, so a switch may have it too */
} spelling;

static spelling spelling_of(const char *word)
{
    const char *equals = strchr(word, '=');
    return (spelling){word, strcspn(word, "="), .attached = equals ? equals + 1 : NULL};
}

static bool is_value(const char *word)
{
    return word && (word[0] != '-' || (word[1] >= '0' && word[1] <= '9'));
}

/* Finds the value of the flag at **words, and steps *words on if that is the next word. */
static hone_status take_value(const hn_option *flag, spelling s, const char *const **words,
                              const char **value, hone_error *err)
{
    const char *word = **words;
    size_t name_end = 2 + strlen(flag->name);
    bool in_name = cli_form_of(flag) == HN_FLAG_PREFIX && s.name[name_end] == '-';
    if (s.attached && !s.is_fixed && (!flag->value || in_name))
        return cli_fail(err, "%.*s takes no value", (int)strcspn(word, "="), word);
    if (in_name)
        *value = s.name + name_end + 1;
    else if (s.attached)
        *value = s.attached;
    else if (!flag->value)
        *value = negates(s.name, flag) ? "false" : "true";
    else
        *value = is_value((*words)[1]) ? *++*words : "";
    return **value ? HONE_OK : cli_fail(err, "--%s needs a value: %s", flag->name, flag->value);
}

static hone_status take_model(cli_call *call, const char *word, hone_error *err)
{
    size_t index = index_of(call, "model");
    if (index == call->flag_count)
        return cli_fail(err, "%s takes no file, but was given '%s'", call->command->name, word);
    if (call->values[index])
        return cli_fail(err,
                        "%s takes one model, but was given '%s' and '%s'; see 'hone %s --help'",
                        call->command->name, call->values[index], word, call->command->name);
    call->values[index] = word;
    return HONE_OK;
}

static bool continues_list(const char *word)
{
    const char *extension = word ? strrchr(word, '.') : NULL;
    return word && *word != '-' && !(extension && hn_starts_with(extension, ".onnx"));
}

/* `value`, and the words after *words up to the next flag or model. */
static hone_status take_files(cli_call *call, const hn_option *flag, const char *value,
                              const char *const **words, hone_error *err)
{
    for (;; value = *++*words) {
        HN_TRY(hone_options_set(call->options, flag->name, value, err));
        if (!continues_list((*words)[1]))
            return HONE_OK;
    }
}

static size_t find_flag(const cli_call *call, spelling s)
{
    size_t index = 0;
    while (index < call->flag_count && !spells(s.name, s.length, &call->flags[index]))
        index++;
    return index;
}

/* A letter of hone's goes by its flag's name. */
static cli_word word_of(const cli_call *call, spelling s, const char *next)
{
    size_t index = find_flag(call, s);
    bool known = index < call->flag_count;
    cli_word word = {.value = s.attached ? s.attached : is_value(next) ? next : NULL};
    word.name = known && s.name[1] != '-' ? hn_format(call->arena, "--%s", call->flags[index].name)
                                          : hn_format(call->arena, "%.*s", (int)s.length, s.name);
    word.is_second = known && word.value && call->values[index] &&
                     !hn_streq_nocase(call->values[index], word.value);
    return word;
}

/* Turns another tool's spelling into hone's, which is empty if there is nothing to do. */
static hone_status translate(const cli_call *call, spelling *s, const char *const **words,
                             hone_error *err)
{
    const char *command = call->command->name, *typed = **words, *next = (*words)[1];
    while (s->length) {
        cli_word word = word_of(call, *s, next);
        cli_reading alias = cli_alias_of(command, &word);
        if (!alias.meaning)
            return cli_refuse_foreign(command, typed, &word, err);
        spelling own = spelling_of(alias.meaning);
        own.is_fixed = own.attached != NULL;
        if (alias.of_value) {
            *words += !s->attached;
            next = NULL;
        } else if (s->attached && (own.is_fixed || !own.length)) {
            return cli_fail(err, "%s takes no value", word.name);
        } else if (s->attached) {
            own.attached = s->attached;
        }
        *s = own;
    }
    return HONE_OK;
}

static hone_status take_flag(cli_call *call, const char *const **words, hone_error *err)
{
    const char *word = **words, *value = "";
    spelling s = spelling_of(word);
    HN_TRY(translate(call, &s, words, err));
    if (!s.length)
        return HONE_OK;
    size_t index = find_flag(call, s);
    if (index == call->flag_count)
        return unknown_flag(call, word, strcspn(word, "="), err);
    const hn_option *flag = &call->flags[index];
    HN_TRY(take_value(flag, s, words, &value, err));
    if (hn_streq(flag->name, "model"))
        return take_model(call, value, err);
    call->log->no_colour |= hn_streq(flag->name, "no-color");
    call->values[index] = s.is_fixed && hn_streq(value, "false") ? NULL : value;
    if (cli_form_of(flag) == HN_FLAG_FILES)
        return take_files(call, flag, value, words, err);
    return flag->type ? hone_options_set(call->options, flag->name, value, err) : HONE_OK;
}

hone_status cli_parse(cli_call *call, const char *const *words, hone_error *err)
{
    call->flag_count = hn_options_offered(call->command->stages, call->flags);
    hone_status status = HONE_OK;
    for (bool flags_ended = false; *words && status == HONE_OK && !cli_value(call, "help");
         words++) {
        if (flags_ended || (*words)[0] != '-')
            status = take_model(call, *words, err);
        else if (hn_streq(*words, "--"))
            flags_ended = true;
        else
            status = take_flag(call, &words, err);
    }
    return status;
}
