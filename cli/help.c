/* Help, from the table of options. */
#include "cli.h"

enum { LINE_WIDTH = 80, HELP_COLUMN = 28 };

/* The cursor is at `margin` already. */
static void print_wrapped(const char *words, int margin)
{
    for (int column = margin; *words; words += strspn(words, " ")) {
        int size = (int)strcspn(words, " ");
        if (column > margin && column + 1 + size > LINE_WIDTH)
            column = printf("\n%*s", margin, "") - 1;
        column += printf("%s%.*s", column > margin ? " " : "", size, words);
        words += size;
    }
    putchar('\n');
}

static void print_flag(const hn_option *flag)
{
    int column = flag->letter ? printf("  -%c, ", flag->letter) : printf("      ");
    column += printf("--%s%s", cli_form_of(flag) == HN_FLAG_NEGATABLE ? "[no-]" : "", flag->name);
    if (flag->value)
        column += printf("%c%s", cli_form_of(flag) == HN_FLAG_PREFIX ? '-' : ' ', flag->value);
    if (column + 2 > HELP_COLUMN)
        column = printf("\n") - 1;
    printf("%*s", HELP_COLUMN - column, "");
    print_wrapped(flag->help, HELP_COLUMN);
}

void cli_print_help(const cli_command *command)
{
    printf("Usage: hone %s %s\n\n", command->name, command->usage);
    print_wrapped(command->description, 0);
    hn_option flags[HN_MOST_FLAGS];
    const char *heading = NULL;
    for (size_t i = 0, count = hn_options_offered(command->stages, flags); i < count; i++) {
        if (!flags[i].help)
            continue;
        if (flags[i].heading != heading)
            printf("\n%s:\n", heading = flags[i].heading);
        print_flag(&flags[i]);
    }
    printf("\nExamples:\n%s", command->examples);
}

void cli_print_overview(FILE *stream)
{
    fputs("hone makes ONNX models small and fast, and checks them against the original.\n\n"
          "Usage: hone COMMAND [MODEL] [FLAGS]\n\nCommands:\n",
          stream);
    for (const cli_command *const *command = cli_commands; *command; command++)
        fprintf(stream, "  %-10s%s\n", (*command)->name, (*command)->summary);
    fputs("\nExamples:\n"
          "  hone build model.onnx -o out\n"
          "  hone optimize --help\n"
          "  hone -model model.onnx -CPU -perf   (WinMLRunner's spellings: hone -help)\n"
          "  hone completion bash                (or zsh, fish, powershell)\n"
          "  hone man | man -l -\n"
          "  hone --version\n\n"
          "Exit status: 0 done; 1 a check failed; 2 bad usage or input.\n",
          stream);
}
