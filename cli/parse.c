/* From the words of a command line to options. */
#include <ctype.h>
#include <stdarg.h>
#include <string.h>

#include "cli.h"

hone_status cli_fail(hone_error *err, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(err->message, sizeof err->message, format, arguments);
    va_end(arguments);
    return HONE_ERROR_ARGUMENT;
}

bool cli_same_word(const char *a, const char *b)
{
    while (*a && tolower((unsigned char)*a) == tolower((unsigned char)*b))
        a++, b++;
    return *a == *b;
}

bool cli_has_extension(const char *path, const char *extension)
{
    const char *dot = strrchr(path, '.');
    return dot && cli_same_word(dot, extension);
}

cli_guess cli_guess_for(const char *word, size_t length)
{
    return (cli_guess){word, length, NULL, length / 3 + 2};
}

void cli_consider(cli_guess *g, const char *name)
{
    enum { LONGEST_NAME = 31 };
    size_t edits[LONGEST_NAME + 1], size = strlen(name);
    if (size > LONGEST_NAME)
        return;
    for (size_t j = 0; j <= size; j++)
        edits[j] = j;
    for (size_t i = 0; i < g->length; i++) {
        size_t diagonal = edits[0]++;
        for (size_t j = 1; j <= size; j++) {
            size_t replaced = diagonal + (tolower((unsigned char)g->word[i]) !=
                                          tolower((unsigned char)name[j - 1]));
            size_t shifted = 1 + (edits[j] < edits[j - 1] ? edits[j] : edits[j - 1]);
            diagonal = edits[j];
            edits[j] = replaced < shifted ? replaced : shifted;
        }
    }
    bool abbreviated = g->length >= 3 && strncmp(name, g->word, g->length) == 0;
    size_t distance = abbreviated ? 1 : edits[size];
    if (distance < g->distance) {
        g->best = name;
        g->distance = distance;
    }
}

hone_status cli_find_command(const char *word, const cli_command **out, hone_error *err)
{
    cli_guess nearest = cli_guess_for(word, strlen(word));
    for (const cli_command *const *command = cli_commands; *command; command++) {
        if (strcmp(word, (*command)->name) == 0) {
            *out = *command;
            return HONE_OK;
        }
        cli_consider(&nearest, (*command)->name);
    }
    cli_word foreign = {0};
    snprintf(foreign.name, sizeof foreign.name, "%s", word);
    CLI_TRY(cli_refuse_foreign("hone", word, &foreign, err));
    if (cli_has_extension(word, ".onnx"))
        return cli_fail(err,
                        "a command comes before the model, as in 'hone inspect %s'; "
                        "'hone --help' lists the commands",
                        word);
    if (nearest.best)
        return cli_fail(err, "unknown command '%s'; did you mean '%s'?", word, nearest.best);
    return cli_fail(err, "unknown command '%s'; 'hone --help' lists the commands", word);
}

static void add_flags(cli_call *call, const cli_group *group)
{
    for (const cli_flag *flag = group->flags; flag && flag->name; flag++) {
        if (call->flag_count < CLI_MOST_FLAGS)
            call->flags[call->flag_count++] = flag;
    }
}

/* flag_count if the command has no such flag. */
static size_t index_of(const cli_call *call, const char *name)
{
    size_t i = 0;
    while (i < call->flag_count && strcmp(call->flags[i]->name, name) != 0)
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

static bool negates(const char *word, const cli_flag *flag)
{
    return flag->kind == CLI_TOGGLE && strncmp(word, "--no-", strlen("--no-")) == 0;
}

/* `length` is that of the word up to any '='. */
static bool spells(const char *word, size_t length, const cli_flag *flag)
{
    if (word[1] != '-')
        return length == 2 && word[1] == flag->letter;
    size_t start = strlen(negates(word, flag) ? "--no-" : "--"), end = start + strlen(flag->name);
    if (length < end || strncmp(word + start, flag->name, end - start) != 0)
        return false;
    return length == end || (flag->kind == CLI_PREFIX && word[end] == '-');
}

static hone_status unknown_flag(const cli_call *call, const char *word, size_t length,
                                hone_error *err)
{
    size_t dashes = strspn(word, "-");
    /* A guess must not be the opposite of what was meant. */
    const char *no = strncmp(word + dashes, "no-", strlen("no-")) == 0 ? "no-" : "";
    size_t start = dashes + strlen(no);
    cli_guess nearest = cli_guess_for(word + start, length - start);
    for (size_t i = 0; i < call->flag_count && nearest.length > 1; i++) {
        const cli_flag *flag = call->flags[i];
        if (!flag->help)
            continue;
        if (flag->kind == CLI_TOGGLE)
            cli_consider(&nearest, flag->name);
        else if (strncmp(flag->name, no, strlen(no)) == 0)
            cli_consider(&nearest, flag->name + strlen(no));
    }
    const char *command = call->command->name;
    if (nearest.best)
        return cli_fail(err, "%s has no flag %.*s; did you mean --%s%s?", command, (int)length,
                        word, no, nearest.best);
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
    return word && (word[0] != '-' || isdigit((unsigned char)word[1]));
}

/* Finds the value of the flag at **words, and steps *words on if that is the next word. */
static hone_status take_value(const cli_flag *flag, spelling s, char *const **words,
                              const char **value, hone_error *err)
{
    const char *word = **words;
    size_t name_end = 2 + strlen(flag->name);
    bool in_name = flag->kind == CLI_PREFIX && s.name[name_end] == '-';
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
    return word && *word != '-' &&
           !(extension && strncmp(extension, ".onnx", strlen(".onnx")) == 0);
}

/* `value`, and the words after *words up to the next flag or model. */
static hone_status take_files(cli_call *call, const cli_flag *flag, const char *value,
                              char *const **words, hone_error *err)
{
    for (;; value = *++*words) {
        CLI_TRY(hone_options_set(call->options, flag->name, value, err));
        if (!continues_list((*words)[1]))
            return HONE_OK;
    }
}

static size_t find_flag(const cli_call *call, spelling s)
{
    size_t index = 0;
    while (index < call->flag_count && !spells(s.name, s.length, call->flags[index]))
        index++;
    return index;
}

/* A letter of hone's goes by its flag's name. */
static cli_word word_of(const cli_call *call, spelling s, const char *next)
{
    size_t index = find_flag(call, s);
    bool known = index < call->flag_count;
    cli_word word = {.value = s.attached ? s.attached : is_value(next) ? next : NULL};
    if (known && s.name[1] != '-')
        snprintf(word.name, sizeof word.name, "--%s", call->flags[index]->name);
    else
        snprintf(word.name, sizeof word.name, "%.*s", (int)s.length, s.name);
    word.is_second = known && word.value && call->values[index] &&
                     !cli_same_word(call->values[index], word.value);
    return word;
}

/* Turns another tool's spelling into hone's, which is empty if there is nothing to do. */
static hone_status translate(const cli_call *call, spelling *s, char *const **words,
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

static hone_status take_flag(cli_call *call, char *const **words, hone_error *err)
{
    const char *word = **words, *value = "";
    spelling s = spelling_of(word);
    CLI_TRY(translate(call, &s, words, err));
    if (!s.length)
        return HONE_OK;
    size_t index = find_flag(call, s);
    if (index == call->flag_count)
        return unknown_flag(call, word, strcspn(word, "="), err);
    const cli_flag *flag = call->flags[index];
    CLI_TRY(take_value(flag, s, words, &value, err));
    if (strcmp(flag->name, "model") == 0)
        return take_model(call, value, err);
    call->log->no_colour |= strcmp(flag->name, "no-color") == 0;
    call->values[index] = s.is_fixed && strcmp(value, "false") == 0 ? NULL : value;
    if (flag->kind == CLI_FILES)
        return take_files(call, flag, value, words, err);
    return flag->kind == CLI_OWN ? HONE_OK
                                 : hone_options_set(call->options, flag->name, value, err);
}

hone_status cli_parse(cli_call *call, char *const *words, hone_error *err)
{
    for (size_t i = 0; i < CLI_MOST_GROUPS; i++)
        add_flags(call, &call->command->groups[i]);
    add_flags(call, &cli_common_group);

    hone_status status = HONE_OK;
    for (bool flags_ended = false; *words && status == HONE_OK && !cli_value(call, "help");
         words++) {
        if (flags_ended || (*words)[0] != '-')
            status = take_model(call, *words, err);
        else if (strcmp(*words, "--") == 0)
            flags_ended = true;
        else
            status = take_flag(call, &words, err);
    }
    return status;
}
