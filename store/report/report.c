#include "store/report/report.h"

#include "decode/base/text.h"

char *report_clip(const char *text, size_t bytes)
{
    if (strnlen(text, bytes + 1) <= bytes)
        return alloc_string(text);
    while (((uint8_t)text[bytes] & 0xC0) == 0x80)
        bytes--;
    return alloc_format("%.*s…", (int)bytes, text);
}

char *report_name(const char *text)
{
    struct buffer safe = {0};
    text_escape(&safe, text);
    char *name = report_clip(buffer_string(&safe), REPORT_NAME_BYTES);
    buffer_free(&safe);
    return name;
}

void report_say(report_texts *texts, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = text_format_escaped(format, arguments);
    va_end(arguments);
    VEC_PUSH(*texts, report_clip(text, REPORT_PROSE_BYTES));
    free(text);
}

struct report_section *report_add_section(struct report *report, const char *title, enum report_kind kind)
{
    VEC_PUSH(report->sections, (struct report_section){.title = title, .kind = kind});
    return &VEC_LAST(report->sections);
}

void report_add_column(struct report_section *section, const char *name, const char *help,
                       enum report_style style)
{
    VEC_PUSH(section->columns, (struct report_column){report_name(name), help, style});
}

static void free_texts(report_texts *texts)
{
    VEC_EACH (text, *texts)
        free(*text);
    VEC_FREE(*texts);
}

static void free_section(struct report_section *section)
{
    VEC_EACH (column, section->columns)
        free(column->name);
    VEC_EACH (cell, section->cells) {
        free(cell->text);
        free(cell->whole);
    }
    free(section->subject);
    VEC_FREE(section->columns);
    VEC_FREE(section->cells);
    VEC_FREE(section->parts);
    free_texts(&section->notes);
}

void report_free(struct report *report)
{
    VEC_EACH (capture, report->captures) {
        free(capture->name);
        free(capture->description);
        free(capture->filter);
        free(capture->matches);
    }
    VEC_EACH (section, report->sections)
        free_section(section);
    VEC_EACH (flame, report->flames) {
        free(flame->title);
        free(flame->unit);
        buffer_free(&flame->frames);
        free_texts(&flame->notes);
    }
    VEC_FREE(report->captures);
    VEC_FREE(report->sections);
    VEC_FREE(report->flames);
    free_texts(&report->warnings);
    free_texts(&report->diff_notes);
}
