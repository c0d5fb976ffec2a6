#include "data/formats/sheet.h"

#include <csv.h>

enum { ROWS_TO_WEIGH = 64, CELL_GROWTH = 4096 };

typedef struct {
    struct csv_parser parser;
    hn_arena *arena;
    hn_sheet *table;
    hn_text cells; /* of the row being read */
    size_t count, line, empty_line;
    bool in_row, has_quoted;
    bool is_trial;  /* of a separator: it reads only the first rows, and refuses none */
    bool has_stray; /* quote */
} reader;

static void end_cell(void *cell, size_t size, void *user)
{
    reader *r = user;
    if (!cell && csv_get_delim(&r->parser) == ' ')
        return;
    r->has_quoted |= cell != NULL;
    if (cell)
        hn_text_append(&r->cells, cell, size);
    hn_text_append(&r->cells, "", 1);
    r->count++;
}

/* A line of just "" is how a table of one column says that a value is missing. */
static void end_row(int terminator, void *user)
{
    (void)terminator;
    reader *r = user;
    if (r->cells.size > r->count || (r->count == 1 && r->has_quoted)) {
        const char *cells = HN_COPY(r->arena, char, r->cells.data, r->cells.size);
        HN_PUSH(r->arena, r->table->rows, (hn_sheet_row){r->line, r->count, cells});
        r->table->empty_line = r->empty_line;
    } else if (r->count > 1) {
        r->empty_line = r->line;
    }
    r->cells.size = r->count = 0;
    r->in_row = r->has_quoted = false;
}

static void release(void *parser)
{
    csv_free(parser);
}

static size_t parse(reader *r, const char *text, size_t size, unsigned char strictness)
{
    csv_set_opts(&r->parser, CSV_REPALL_NL | CSV_EMPTY_IS_NULL | strictness);
    size_t done = csv_parse(&r->parser, text, size, end_cell, end_row, r);
    if (done < size && csv_error(&r->parser) != CSV_EPARSE)
        hn_out_of_memory();
    return done;
}

/* A quote within a bare cell, as in 5" nail, is a letter. A stray one in a quoted cell is refused,
 * since that cell would swallow the rows after it. */
static bool feed(reader *r, const char *text, size_t size)
{
    for (size_t at = 0; (at += parse(r, text + at, size - at, CSV_STRICT)) < size; at++) {
        r->has_stray = true;
        if ((r->parser.quoted && !r->is_trial) || !parse(r, text + at, 1, 0))
            return false;
    }
    return true;
}

/* "# words" is one, and "#1" and "#N/A" are not. */
static bool is_comment(const char *line)
{
    return *line == '#' && strchr(" #\r\n", line[1]);
}

static bool is_hint(const char *text)
{
    return hn_starts_with(text, "sep=") && text[4] && strchr("\t;|, ", text[4]);
}

static reader *new_reader(hn_arena *arena, char separator, hn_sheet *out)
{
    *out = (hn_sheet){.separator = separator};
    reader *r = HN_NEW(arena, reader);
    *r = (reader){.arena = arena, .table = out, .cells = {.arena = arena}};
    csv_init(&r->parser, 0);
    hn_arena_defer(arena, release, &r->parser);
    csv_set_delim(&r->parser, (unsigned char)separator);
    csv_set_blk_size(&r->parser, CELL_GROWTH);
    return r;
}

static hone_status read_rows(reader *r, const char *text, hone_error *err)
{
    hn_sheet *out = r->table;
    size_t most = r->is_trial ? ROWS_TO_WEIGH : SIZE_MAX;
    bool fine = true;
    for (size_t line = 1; fine && *text && out->rows.count < most; line++) {
        size_t size = strcspn(text, "\r\n");
        size_t whole = size + (hn_starts_with(text + size, "\r\n") ? 2 : text[size] != 0);
        bool leads = !r->in_row && out->rows.count == 0;
        if (leads && is_comment(text)) {
            out->comment =
                hn_string_from(r->arena, (hn_bytes){(const uint8_t *)text + 1, size - 1});
        } else if (!leads || !is_hint(text)) {
            r->line = r->in_row ? r->line : line;
            r->in_row = true;
            fine = feed(r, text, whole) && (whole > size || feed(r, "\n", 1));
        }
        text += whole;
    }
    if (fine && !r->in_row)
        return HONE_OK;
    return hn_fail(err, HONE_ERROR_DATA,
                   "the row at line %zu has a quoted cell that %s; write a quote within a cell as "
                   "\"\", and put the whole cell in quotes",
                   r->line, fine ? "never ends" : "goes on after its closing quote");
}

hone_status hn_sheet_read(hn_arena *arena, const char *text, char separator, hn_sheet *out,
                          hone_error *err)
{
    return read_rows(new_reader(arena, separator, out), text, err);
}

/* A score for a separator: how many rows it cuts into the same number of cells. Misplaced quotes
 * lose a tie. 0 unless it cuts most rows. */
static size_t evenness(const char *text, char separator)
{
    hn_arena *scratch = hn_arena_new();
    hn_sheet table;
    reader *r = new_reader(scratch, separator, &table);
    r->is_trial = true;
    (void)read_rows(r, text, NULL);
    size_t cut = 0, best = 0;
    for (size_t i = 0; i < table.rows.count; i++) {
        size_t width = table.rows.items[i].count, alike = 0;
        for (size_t k = 0; width > 1 && k < table.rows.count; k++)
            alike += table.rows.items[k].count == width;
        cut += width > 1;
        best = alike > best ? alike : best;
    }
    size_t score = 2 * cut > table.rows.count ? 2 * best - r->has_stray : 0;
    hn_arena_free(scratch);
    return score;
}

char hn_sheet_separator(const char *text)
{
    if (is_hint(text))
        return text[4];
    char chosen = '\0';
    size_t best = 0;
    /* A tie goes against the comma, which may be a decimal one. */
    for (const char *candidate = "\t;|,"; *candidate; candidate++) {
        size_t score = evenness(text, *candidate);
        if (score > best) {
            best = score;
            chosen = *candidate;
        }
    }
    return chosen;
}

/* Spreadsheets leave empty columns at the end, which do not count. */
hone_status hn_sheet_measure(hn_sheet *sheet, bool is_full, hone_error *err)
{
    const hn_sheet_row *rows = sheet->rows.items;
    while (sheet->titles.count > 1 && !*sheet->titles.items[sheet->titles.count - 1])
        sheet->titles.count--;
    sheet->width = sheet->titles.count ? sheet->titles.count : 1;
    for (size_t i = 0; !sheet->titles.count && i < sheet->rows.count; i++)
        if (hn_row_width(rows[i]) > sheet->width && hn_row_width(rows[i]) <= rows[0].count)
            sheet->width = hn_row_width(rows[i]);
    for (size_t i = 0; i < sheet->rows.count; i++)
        if (rows[i].count > sheet->width ? hn_row_width(rows[i]) > sheet->width
                                         : is_full && rows[i].count < sheet->width)
            return hn_fail(err, HONE_ERROR_DATA,
                           "line %zu, which begins '%.40s', has %zu cells for %zu columns; give "
                           "every row as many, with quotes around a cell that holds the separator",
                           rows[i].line, rows[i].cells, rows[i].count, sheet->width);
    return HONE_OK;
}

hn_sheet_column hn_sheet_column_at(hn_arena *arena, const hn_sheet *sheet, size_t column)
{
    hn_sheet_column found = {column < sheet->titles.count ? sheet->titles.items[column] : NULL,
                             {0}};
    for (size_t i = 0; i < sheet->rows.count; i++)
        HN_PUSH(arena, found.cells, hn_row_cell(sheet->rows.items[i], column));
    return found;
}

hn_strings hn_row_cells(hn_arena *arena, hn_sheet_row row)
{
    hn_strings cells = {HN_ARRAY(arena, const char *, row.count), row.count, row.count};
    for (size_t i = 0; i < row.count; i++, row.cells += strlen(row.cells) + 1)
        cells.items[i] = row.cells;
    return cells;
}

const char *hn_row_cell(hn_sheet_row row, size_t column)
{
    if (column >= row.count)
        return "";
    while (column-- > 0)
        row.cells += strlen(row.cells) + 1;
    return row.cells;
}

size_t hn_row_width(hn_sheet_row row)
{
    size_t width = 0;
    for (size_t i = 0; i < row.count; i++, row.cells += strlen(row.cells) + 1)
        width = *row.cells ? i + 1 : width;
    return width;
}

hn_sheet_row hn_row_of(hn_arena *arena, size_t line, hn_strings cells)
{
    hn_text text = {.arena = arena};
    for (size_t i = 0; i < cells.count; i++)
        hn_text_append(&text, cells.items[i], strlen(cells.items[i]) + 1);
    return (hn_sheet_row){line, cells.count, text.data};
}
