/* Help, from the commands' tables. */
#include <string.h>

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

static void print_flag(const cli_flag *flag)
{
    int column = flag->letter ? printf("  -%c, ", flag->letter) : printf("      ");
    column += printf("--%s%s", flag->kind == CLI_TOGGLE ? "[no-]" : "", flag->name);
    if (flag->value)
        column += printf("%c%s", flag->kind == CLI_PREFIX ? '-' : ' ', flag->value);
    if (column + 2 > HELP_COLUMN)
        column = printf("\n") - 1;
    printf("%*s", HELP_COLUMN - column, "");
    print_wrapped(flag->help, HELP_COLUMN);
}

/* A group without a title goes on from the one before. */
static void print_group(const cli_group *group)
{
    if (group->title)
        printf("\n%s:\n", group->title);
    for (const cli_flag *flag = group->flags; flag && flag->name; flag++) {
        if (flag->help)
            print_flag(flag);
    }
}

void cli_print_help(const cli_command *command)
{
    printf("Usage: hone %s %s\n\n", command->name, command->usage);
    print_wrapped(command->description, 0);
    for (size_t i = 0; i < CLI_MOST_GROUPS; i++)
        print_group(&command->groups[i]);
    print_group(&cli_common_group);
    printf("\nExamples:\n%s", command->examples);
}

void cli_print_overview(FILE *stream)
{
    fputs("hone makes ONNX models small and fast, and proves them against the original.\n\n"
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
          "Exit status: 0 done; 1 ran, and the answer is no; 2 bad usage or input.\n",
          stream);
}
