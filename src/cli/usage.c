#include "cli/usage.h"

#include "decode/base/text.h"
#include "decode/capture/formats.h"
#include "decode/os/linking.h"
#include "decoders.h"
#include "ui/term/theme.h"

#define VERSION "0.1.0"

static void list_options(const char *title, unsigned groups, struct buffer *out)
{
    for (size_t i = 0; option_at(i); i++) {
        const struct option_definition *option = option_at(i);
        if (option->group ? !(option->group & groups) : groups != 0)
            continue;
        if (title)
            buffer_format(out, "\n%s:\n", title);
        title = NULL;
        struct buffer words = {0};
        if (option->letter)
            buffer_format(&words, "-%c%s", option->letter, option->name ? ", " : "");
        if (option->name)
            buffer_format(&words, "--%s", option->name);
        buffer_format(out, "  %s %-*s %s\n", buffer_string(&words), MAX(17 - (int)words.count, 0),
                      option->argument ? option->argument : "", option->help);
        buffer_free(&words);
    }
}

static void list_group(const char *title, unsigned groups, struct buffer *out)
{
    if (groups)
        list_options(title, groups, out);
}

static void list_views_and_columns(struct buffer *out)
{
    buffer_text(out, "\nViews, and what a row is:\n");
    for (size_t i = 0; view_at(i); i++)
        buffer_format(out, "  %-19s%s\n", view_at(i)->name, view_at(i)->help);
    buffer_text(out, "\nColumns to filter on and group by:\n");
    struct buffer names = {0};
    for (enum column i = 0; i < COLUMN_COUNT; i++)
        buffer_join(&names, " ", column_at(i)->heading.name);
    for (const char *rest = buffer_string(&names); *rest; rest += *rest == ' ') {
        size_t length = text_wrap(rest, 76);
        buffer_format(out, "  %.*s\n", (int)length, rest);
        rest += length;
    }
    buffer_free(&names);
}

static void list_formats(unsigned groups, struct buffer *out)
{
    buffer_text(out, "\nFormats, and the endings that choose them in -o:\n");
    const struct export_format *format;
    for (size_t i = 0; (format = export_format_at(i)); i++)
        if (!format->write || format->of_rows || groups == ~0U ||
            (groups & FOR_COMPARING ? format->writes_diff : !(groups & FOR_ASKING)))
            buffer_format(out, "  %-19s%s (%s)\n", format->name, format->help, format->ending);
}

static void list_themes(struct buffer *out)
{
    struct string_pool themes = theme_names();
    buffer_text(out, "\nThemes:\n");
    VEC_EACH (name, themes.texts) {
        buffer_text(out, "  ");
        text_escape(out, *name);
        buffer_format(out, "%*s%s\n", (int)(19 - MIN(strlen(*name), 18)), "",
                      theme_is_built_in(*name) ? "built in" : "yours");
    }
    string_pool_free(&themes);
}

void usage_help(const struct command *command, struct buffer *out)
{
    if (command) {
        buffer_format(out, "Usage: spescope %s %s [OPTIONS]\n  %s\n", command->name, command->arguments,
                      command->summary);
    } else {
        buffer_text(
            out,
            "Usage: spescope [COMMAND] [FILE] [OPTIONS]\n"
            "Records and explores Arm SPE, CoreSight, Intel PT and ordinary perf samples.\n\nCommands:\n");
        for (size_t i = 0; command_at(i); i++)
            buffer_format(out, "  %-19s%s\n", command_at(i)->name, command_at(i)->summary);
    }
    unsigned groups = command ? command->groups : ~0U;
    if (groups & FOR_RAW)
        buffer_text(out, "\nFILE is ./perf.data by default, and - is standard input.\n");
    if (groups & FOR_RECORDING)
        buffer_text(out, "\nTARGET is -a, -C, -G, -p or -t, or -- COMMAND with its children.\n");
    list_group("Output", groups & (FOR_VIEWING | FOR_PRINTING | FOR_OUTPUT | FOR_SCREEN), out);
    list_group("Comparing", groups & FOR_COMPARING, out);
    list_group("Filtering", groups & FOR_FILTERING, out);
    list_group("Recording", groups & FOR_RECORDING, out);
    list_group("Reading", groups & (FOR_READING | FOR_RAW), out);
    list_group("Packing", groups & FOR_PACKING, out);
    list_group("Checking", groups & FOR_CHECKING, out);
    list_options("Other", 0, out);
    if (groups & FOR_PRINTING)
        list_formats(groups, out);
    if (groups & FOR_SCREEN)
        list_themes(out);
    if (groups & FOR_VIEWING)
        list_views_and_columns(out);
    buffer_text(out, "\nExit status: 0 done, 1 failed, 2 wrong usage, 3 worse than --fail-above.\n");
}

void usage_version(struct buffer *out)
{
    char *formats = formats_built_in();
    buffer_format(out, "spescope " VERSION "\ndecoders: %s, perf samples\n", formats);
    free(formats);
    const char *left_out =
        linking_is_static() ? "disassembly and debuginfod, in the self-contained spescope" : LEFT_OUT;
    if (*left_out)
        buffer_format(out, "left out: %s\n", left_out);
}
