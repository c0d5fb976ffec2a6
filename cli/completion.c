/* Completion scripts for shells, from the table of options. */
#include "cli.h"
#include "passes/capabilities.h"

enum { LONGEST_LIST = 4096 };

/* One way to write a flag: a toggle has two, and --enable-NAME one for each capability. */
typedef struct form {
    const cli_command *command;
    const char *name; /* without its dashes */
    char letter;
    const char *value, *help;
    const char *choices; /* between spaces; may be empty */
    bool takes_path;
} form;

typedef struct shell {
    const char *name, *head;
    void (*begin_command)(const cli_command *command);
    void (*print_form)(const form *f);
    const char *command_end, *tail;
    void (*print_first_word)(const char *word, const char *help);
    const char *first_words_end;
} shell;

static bool accepts(const char *name, const char *value)
{
    hone_options *options;
    bool fine = hone_options_new(&options, NULL) == HONE_OK &&
                hone_options_set(options, name, value, NULL) == HONE_OK;
    hone_options_free(options);
    return fine;
}

/* They are the words of its help that the option takes, unless it takes any. */
static void list_choices(const hn_option *flag, char *list)
{
    static const char letters[] = "abcdefghijklmnopqrstuvwxyz0123456789";
    *list = '\0';
    if (!flag->type || cli_form_of(flag) != HN_FLAG_PLAIN || !flag->value ||
        accepts(flag->name, "?"))
        return;
    char seen[LONGEST_LIST] = " ";
    for (const char *at = flag->help; *at; at += *at != '\0') {
        int size = (int)strspn(at, letters);
        char word[64], spaced[68];
        snprintf(word, sizeof word, "%.*s", size, at);
        snprintf(spaced, sizeof spaced, " %s ", word);
        if (*word >= 'a' && !strstr(seen, spaced) && accepts(flag->name, word))
            snprintf(seen + strlen(seen), sizeof seen - strlen(seen), "%s ", word);
        at += size;
    }
    size_t size = strlen(seen);
    snprintf(list, LONGEST_LIST, "%.*s", size > 1 ? (int)size - 2 : 0, seen + 1);
}

/* The first clause, without what any of the shells would need escaped. */
static void print_hint(const char *help)
{
    for (const char *at = help; *at && *at != ';' && !(at[0] == ' ' && at[1] == '('); at++) {
        if (!strchr("'\\[]", *at))
            putchar(*at);
    }
}

static void print_capabilities(const shell *s, form f)
{
    const char *prefix = f.name;
    char name[128];
    f.name = name;
    f.value = NULL;
    for (int i = 0; i < HN_CAP_COUNT; i++) {
        snprintf(name, sizeof name, "%s-%s", prefix, hn_capabilities[i].name);
        for (char *mark = name; (mark = strchr(mark, '_'));)
            *mark = '-';
        s->print_form(&f);
    }
}

static void print_forms(const shell *s, const cli_command *command)
{
    hn_option flags[HN_MOST_FLAGS];
    size_t count = hn_options_offered(command->stages, flags);
    for (const hn_option *flag = flags; flag < flags + count; flag++) {
        if (!flag->help)
            continue;
        char choices[LONGEST_LIST], negated[128];
        list_choices(flag, choices);
        const char *value = flag->value;
        bool takes_path =
            value && (strstr(value, "FILE") || strstr(value, "DIR") || strstr(value, "PATH"));
        form f = {command, flag->name, flag->letter, value, flag->help, choices, takes_path};
        if (cli_form_of(flag) == HN_FLAG_PREFIX) {
            print_capabilities(s, f);
            continue;
        }
        s->print_form(&f);
        snprintf(negated, sizeof negated, "no-%s", flag->name);
        if (cli_form_of(flag) == HN_FLAG_NEGATABLE)
            s->print_form(&(form){command, negated, .help = "the opposite", .choices = ""});
    }
}

/* bash, and PowerShell, get tables that a fixed function reads. */

static void bash_first_word(const char *word, const char *help)
{
    (void)help;
    printf(" %s", word);
}

static void bash_command(const cli_command *command)
{
    printf("    %s) flags=(\n", command->name);
}

static void bash_form(const form *f)
{
    const char *kind = !f->value ? "" : f->takes_path ? "=/" : "=";
    printf("        '--%s%s%s'", f->name, kind, f->choices);
    if (f->letter)
        printf(" '-%c%s%s'", f->letter, kind, f->choices);
    putchar('\n');
}

static const char bash_tail[] =
    "    esac\n"
    "    local word=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD-1]} flag\n"
    "    [[ $word == = ]] && word=\n"
    "    [[ $before == = ]] && before=${COMP_WORDS[COMP_CWORD-2]}\n"
    "    COMPREPLY=()\n"
    "    if ((COMP_CWORD == 1)) || [[ $before == help || ( ${COMP_WORDS[1]} == -* && $word == -* ) "
    "]]; then\n"
    "        COMPREPLY=($(compgen -W \"$first\" -- \"$word\"))\n"
    "    elif [[ $before == completion ]]; then\n"
    "        COMPREPLY=($(compgen -W 'bash zsh fish powershell' -- \"$word\"))\n"
    "    elif [[ $word == -* ]]; then\n"
    "        COMPREPLY=($(compgen -W \"${flags[*]%%=*}\" -- \"$word\"))\n"
    "    else\n"
    "        for flag in \"${flags[@]}\"; do\n"
    "            [[ $flag == \"$before\"=* && $flag != *=/ ]] || continue\n"
    "            COMPREPLY=($(compgen -W \"${flag#*=}\" -- \"$word\"))\n"
    "            compopt +o default 2>/dev/null\n"
    "        done\n"
    "    fi\n"
    "    return 0\n"
    "}\n"
    "complete -o default -F _hone hone\n";

static void powershell_first_word(const char *word, const char *help)
{
    (void)help;
    printf("        '%s'\n", word);
}

static void powershell_command(const cli_command *command)
{
    printf("    '%s' {\n", command->name);
}

static void powershell_form(const form *f)
{
    printf("        '--%s=%s'", f->name, f->choices);
    if (f->letter)
        printf(", '-%c=%s'", f->letter, f->choices);
    putchar('\n');
}

/* Where it offers nothing, PowerShell offers files. */
static const char powershell_tail[] =
    "    })\n"
    "    $flag, $lead = $before[-1], ''\n"
    "    if ($word -match '^(--[^=]+)=') { $flag, $lead = $Matches[1], $Matches[0] }\n"
    "    $all = if ($before.Count -lt 2 -or $flag -eq 'help') {\n"
    "        $first\n"
    "    } elseif ($before[1].StartsWith('-')) {\n"
    "        if ($word.StartsWith('-')) { $first }\n"
    "    } elseif ($flag -eq 'completion') {\n"
    "        'bash', 'zsh', 'fish', 'powershell'\n"
    "    } elseif ($word.StartsWith('-') -and -not $lead) {\n"
    "        $flags -replace '=.*' | Sort-Object\n"
    "    } else {\n"
    "        $flags | Where-Object { $_.StartsWith(\"$flag=\", 'Ordinal') } |\n"
    "            ForEach-Object { -split ($_ -replace '.*=') } | ForEach-Object { $lead + $_ }\n"
    "    }\n"
    "    $all | Where-Object { $_ -and $_.StartsWith($word, 'OrdinalIgnoreCase') }\n"
    "}\n";

static void zsh_first_word(const char *word, const char *help)
{
    printf("    '%s:", word);
    print_hint(help);
    puts("'");
}

static void zsh_command(const cli_command *command)
{
    printf("%s) _arguments -S '*:model:_files' \\\n", command->name);
}

static void zsh_form(const form *f)
{
    for (int is_short = 0; is_short <= (f->letter != 0); is_short++) {
        if (is_short)
            printf("    '*-%c[", f->letter);
        else
            printf("    '*--%s%s[", f->name, f->value ? "=" : "");
        print_hint(f->help);
        if (!f->value)
            printf("]");
        else if (*f->choices)
            printf("]:%s:(%s)", f->value, f->choices);
        else
            printf("]:%s:%s", f->value, f->takes_path ? "_files" : " ");
        puts("' \\");
    }
}

static void fish_first_word(const char *word, const char *help)
{
    if (*word == '-')
        printf("complete -c hone -n __hone_winml -o %s -d '", word + 1);
    else
        printf("complete -c hone -n '__hone_in \"\"' -f -a %s -d '", word);
    print_hint(help);
    puts("'");
}

static void fish_command(const cli_command *command)
{
    printf("\n# %s\n", command->name);
}

static void fish_form(const form *f)
{
    printf("complete -c hone -n '__hone_in %s' -l %s", f->command->name, f->name);
    if (f->letter)
        printf(" -s %c", f->letter);
    if (f->value)
        printf(f->takes_path ? " -r" : " -x");
    if (*f->choices)
        printf(" -a '%s'", f->choices);
    printf(" -d '");
    print_hint(f->help);
    puts("'");
}

static const shell shells[] = {
    {.name = "bash",
     .head = "# bash completion for hone\n_hone() {\n    local flags=() first='",
     .print_first_word = bash_first_word,
     .first_words_end =
         "'\n    # A flag that takes a value has '=', and then its choices or '/' for a path.\n"
         "    case ${COMP_WORDS[1]} in\n",
     .begin_command = bash_command,
     .print_form = bash_form,
     .command_end = "    ) ;;\n",
     .tail = bash_tail},
    {.name = "zsh",
     .head = "#compdef hone\n_hone() {\nlocal -a first=(\n",
     .print_first_word = zsh_first_word,
     .first_words_end = ")\nif ((CURRENT == 2)) || [[ $words[2] == help || ( $words[2] == -* && "
                        "$PREFIX == -* ) ]]; then\n"
                        "    _describe command first\n    return\nfi\n"
                        "shift words\n((CURRENT--))\ncase $words[1] in\n",
     .begin_command = zsh_command,
     .print_form = zsh_form,
     .command_end = "    ;;\n",
     .tail = "completion) _values shell bash zsh fish powershell ;;\n*) _files ;;\nesac\n}\n"
             "if [[ $funcstack[1] == _hone ]]; then _hone \"$@\"; else compdef _hone hone; fi\n"},
    {.name = "fish",
     .head = "# fish completion for hone\nfunction __hone_in\n    set -l words (commandline -opc)\n"
             "    test \"$words[2]\" = \"$argv[1]\"\nend\n"
             "function __hone_winml\n    set -l words (commandline -opc)\n"
             "    string match -qr -- '^(-|$)' \"$words[2]\"\nend\n",
     .print_first_word = fish_first_word,
     .first_words_end =
         "complete -c hone -n '__hone_in completion' -x -a 'bash zsh fish powershell'\n",
     .begin_command = fish_command,
     .print_form = fish_form,
     .command_end = "",
     .tail = ""},
    {.name = "powershell",
     .head = "# PowerShell completion for hone\n"
             "Register-ArgumentCompleter -Native -CommandName hone, hone.exe -ScriptBlock {\n"
             "    param($word, $line, $cursor)\n    $first = @(\n",
     .print_first_word = powershell_first_word,
     .first_words_end = "    )\n"
                        "    $before = @($line.CommandElements | Where-Object { "
                        "$_.Extent.EndOffset -lt $cursor } |\n"
                        "        ForEach-Object { $_.Extent.Text })\n"
                        "    # After each flag come its choices, if it has any.\n"
                        "    $flags = @(switch ($before[1]) {\n",
     .begin_command = powershell_command,
     .print_form = powershell_form,
     .command_end = "    }\n",
     .tail = powershell_tail},
};

static void print_script(const shell *s)
{
    fputs(s->head, stdout);
    for (const cli_command *const *command = cli_commands; *command; command++)
        s->print_first_word((*command)->name, (*command)->summary);
    s->print_first_word("completion", "Print a completion script for a shell");
    s->print_first_word("man", "Print the man page");
    s->print_first_word("help", "Explain a command");
    for (size_t i = 0; cli_winml_spelling(i); i++)
        s->print_first_word(cli_winml_spelling(i), "as in WinMLRunner");
    fputs(s->first_words_end, stdout);
    for (const cli_command *const *command = cli_commands; *command; command++) {
        s->begin_command(*command);
        print_forms(s, *command);
        fputs(s->command_end, stdout);
    }
    fputs(s->tail, stdout);
}

hone_status cli_print_completion(const char *const *words, hone_error *err)
{
    for (size_t i = 0; words[0] && !words[1] && i < sizeof shells / sizeof *shells; i++) {
        if (hn_streq_nocase(words[0], shells[i].name)) {
            print_script(&shells[i]);
            return HONE_OK;
        }
    }
    return cli_fail(
        err,
        "completion takes bash, zsh, fish or powershell, as in 'source <(hone completion bash)'");
}
