/* The man page, from the commands' tables. */
#include "commands.h"

static void print_escaped(const char *text)
{
    for (const char *at = text; *at; at++) {
        const char *escape = *at == '-'    ? "\\-"
                             : *at == '\\' ? "\\e"
                             : *at == '\'' ? "\\(aq"
                             : *at == '`'  ? "\\(ga"
                                           : NULL;
        if (*at == '.' && (at == text || at[-1] == '\n'))
            fputs("\\&", stdout);
        if (escape)
            fputs(escape, stdout);
        else
            putchar(*at);
    }
}

static void print_line(const char *before, const char *text, const char *after)
{
    fputs(before, stdout);
    print_escaped(text);
    fputs(after, stdout);
}

static void print_flags(const cli_flag *flags)
{
    for (const cli_flag *flag = flags; flag && flag->name; flag++) {
        if (!flag->help)
            continue;
        puts(".TP");
        if (flag->letter)
            printf("\\fB\\-%c\\fR, ", flag->letter);
        print_line(flag->kind == CLI_TOGGLE ? "\\fB\\-\\-[no\\-]" : "\\fB\\-\\-", flag->name,
                   "\\fR");
        if (flag->value)
            print_line(flag->kind == CLI_PREFIX ? "\\-\\fI" : " \\fI", flag->value, "\\fR");
        print_line("\n", flag->help, "\n");
    }
}

/* Those that many commands have stand once, in sections of their own. */
static const cli_group shared[] = {{"INPUT FLAGS", cli_input_flags},
                                   {"RUNTIME FLAGS", cli_runtime_flags}};

enum { SHARED_COUNT = sizeof shared / sizeof *shared };

static void print_command(const cli_command *command)
{
    print_line(".SS hone ", command->name, " ");
    print_line("", command->usage, "\n");
    print_line("", command->description, "\n");
    bool takes[SHARED_COUNT] = {false};
    for (size_t i = 0; i < CLI_MOST_GROUPS; i++) {
        size_t k = 0;
        while (k < SHARED_COUNT && shared[k].flags != command->groups[i].flags)
            k++;
        if (k < SHARED_COUNT)
            takes[k] = true;
        else
            print_flags(command->groups[i].flags);
    }
    puts(".PP");
    for (size_t k = 0; k < SHARED_COUNT; k++) {
        if (takes[k])
            printf("It takes the \\fB%s\\fR.\n", shared[k].title);
    }
    print_line("Examples:\n.PP\n.EX\n", command->examples, ".EE\n");
}

static const char ending[] =
    ".SH ENVIRONMENT\n"
    ".TP\n.B HONE_ORT_LIB\nONNX Runtime's library, unless \\fB\\-\\-ort\\-lib\\fR names one.\n"
    ".TP\n.B NO_COLOR\nIf not empty, there is no colour and no progress bar.\n"
    ".TP\n.B TMPDIR\nWhere temporary files go.\n"
    ".SH EXIT STATUS\n"
    ".TP\n.B 0\nDone.\n"
    ".TP\n.B 1\nIt ran, and the answer is no: models differ, a budget was missed, a row failed.\n"
    ".TP\n.B 2\nBad usage or input.\n"
    ".TP\n.B 130\nStopped by Ctrl\\-C.\n";

void cli_print_man_page(void)
{
    printf(".TH HONE 1 \"\" \"hone %s\" \"User Commands\"\n.nh\n.ad l\n", hone_version());
    puts(".SH NAME\nhone \\- make ONNX models small and fast, and prove them against the original\n"
         ".SH SYNOPSIS\n\\fBhone\\fR \\fICOMMAND\\fR [\\fIMODEL\\fR] [\\fIFLAGS\\fR]\n.br\n"
         "\\fBhone completion\\fR bash|zsh|fish|powershell\n.br\n"
         "\\fBhone man\\fR\n.SH DESCRIPTION\n"
         "Results go to standard output, and progress to standard error.\n"
         "A file is replaced whole or not at all.");
    for (const cli_command *const *command = cli_commands; *command; command++) {
        print_line(".TP 10\n.B ", (*command)->name, "\n");
        print_line("", (*command)->summary, "\n");
    }
    puts(".SH COMMANDS");
    for (const cli_command *const *command = cli_commands; *command; command++)
        print_command(*command);
    print_command(&cli_winml);
    for (size_t i = 0; i < SHARED_COUNT; i++) {
        printf(".SH %s\n", shared[i].title);
        print_flags(shared[i].flags);
    }
    puts(".SH FLAGS OF EVERY COMMAND");
    print_flags(cli_common_group.flags);
    fputs(ending, stdout);
}
