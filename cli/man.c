/* The man page, from the table of options. */
#include "cli.h"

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

static void print_flag(const hn_option *flag)
{
    puts(".TP");
    if (flag->letter)
        printf("\\fB\\-%c\\fR, ", flag->letter);
    print_line(cli_form_of(flag) == HN_FLAG_NEGATABLE ? "\\fB\\-\\-[no\\-]" : "\\fB\\-\\-",
               flag->name, "\\fR");
    if (flag->value)
        print_line(cli_form_of(flag) == HN_FLAG_PREFIX ? "\\-\\fI" : " \\fI", flag->value, "\\fR");
    print_line("\n", flag->help, "\n");
}

/* Flags that many commands have stand once, in sections of their own. */
typedef enum section { OWN, OF_RUNNING, OF_ALL } section;

static void print_flags(unsigned stages, section wanted)
{
    hn_option flags[HN_MOST_FLAGS];
    for (size_t i = 0, count = hn_options_offered(stages, flags); i < count; i++) {
        bool of_running = (stages & HN_RUNNING) && (flags[i].stages & HN_RUNNING) == HN_RUNNING;
        section found = flags[i].stages == HN_EVERY_STAGE ? OF_ALL : of_running ? OF_RUNNING : OWN;
        if (flags[i].help && found == wanted)
            print_flag(&flags[i]);
    }
}

static void print_command(const cli_command *command)
{
    print_line(".SS hone ", command->name, " ");
    print_line("", command->usage, "\n");
    print_line("", command->description, "\n");
    print_flags(command->stages, OWN);
    puts(".PP");
    if (command->stages & HN_RUNNING)
        puts("It takes the \\fBFLAGS FOR INPUTS AND THE RUNTIME\\fR.");
    print_line("Examples:\n.PP\n.EX\n", command->examples, ".EE\n");
}

static const char ending[] =
    ".SH ENVIRONMENT\n"
    ".TP\n.B HONE_ORT_LIB\nONNX Runtime's library, unless \\fB\\-\\-ort\\-lib\\fR names one.\n"
    ".TP\n.B NO_COLOR\nIf not empty, there is no colour and no progress bar.\n"
    ".TP\n.B TMPDIR\nWhere temporary files go.\n"
    ".SH EXIT STATUS\n"
    ".TP\n.B 0\nDone.\n"
    ".TP\n.B 1\nA check failed: models differ, a budget was missed, a row failed.\n"
    ".TP\n.B 2\nBad usage or input.\n"
    ".TP\n.B 130\nStopped by Ctrl\\-C.\n";

void cli_print_man_page(void)
{
    printf(".TH HONE 1 \"\" \"hone %s\" \"User Commands\"\n.nh\n.ad l\n", hone_version());
    puts(".SH NAME\nhone \\- make ONNX models small and fast, and check them against the original\n"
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
    puts(".SH FLAGS FOR INPUTS AND THE RUNTIME");
    print_flags(HN_RUN, OF_RUNNING);
    puts(".SH FLAGS OF EVERY COMMAND");
    print_flags(HN_RUN, OF_ALL);
    fputs(ending, stdout);
}
