/* From the words of a command line to options. */
#include <ctype.h>
#include <stdarg.h>
#include <stdlib.h>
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

/* Finds the value of the flag at **words, and steps *words on if that is the next word. */
static hone_status take_value(const cli_flag *flag, char *const **words, const char **value,
                              hone_error *err)
{
    const char *word = **words, *next = (*words)[1], *equals = strchr(word, '=');
    size_t name_end = 2 + strlen(flag->name);
    bool in_name = flag->kind == CLI_PREFIX && word[name_end] == '-';
    if (equals && (!flag->value || in_name))
        return cli_fail(err, "%.*s takes no value", (int)(equals - word), word);
    if (in_name) {
        *value = word + name_end + 1;
    } else if (!flag->value) {
        *value = negates(word, flag) ? "false" : "true";
    } else if (equals) {
        *value = equals + 1;
    } else {
        *value = next && (next[0] != '-' || isdigit((unsigned char)next[1])) ? *++*words : "";
    }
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
        const char **files =
            (const char **)realloc((void *)call->files, (call->file_count + 1) * sizeof *files);
        if (!files)
            return cli_fail(err, "out of memory");
        call->files = files;
        files[call->file_count++] = value;
        CLI_TRY(hone_options_set(call->options, flag->name, value, err));
        if (!continues_list((*words)[1]))
            return HONE_OK;
    }
}

static hone_status take_flag(cli_call *call, char *const **words, hone_error *err)
{
    const char *word = **words, *value = "";
    size_t length = strcspn(word, "="), index = 0;
    while (index < call->flag_count && !spells(word, length, call->flags[index]))
        index++;
    if (index == call->flag_count)
        return unknown_flag(call, word, length, err);
    const cli_flag *flag = call->flags[index];
    CLI_TRY(take_value(flag, words, &value, err));
    if (strcmp(flag->name, "model") == 0)
        return take_model(call, value, err);
    call->values[index] = value;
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
