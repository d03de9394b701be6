#include "store/sql/pushdown.h"

#include "decode/base/text.h"
#include "store/sql/functions.h"
#include "store/sql/select_plan.h"

enum {
    SELECTS_LIMIT = 100 /* since each has the statement's start prepared again */
};

struct edit {
    bool is_removed;
    struct buffer after; /* what follows the token, or takes its place */
};

struct rewriting {
    struct statement statement;
    struct edit *edits; /* by token */
    size_t tables, type_checks;
    bool is_nested;
};

/* Returns the buffer for what takes their place. */
static struct buffer *replace(struct rewriting *rewriting, struct span span)
{
    for (size_t at = span.first; at < span.end; at++)
        rewriting->edits[at].is_removed = true;
    return &rewriting->edits[span.first].after;
}

static void rewrite_call_of_input(struct rewriting *rewriting, const struct aggregate_call *call)
{
    struct buffer *out = replace(rewriting, (struct span){call->name, call->argument.end});
    const char *name = aggregate_names[call->function];
    if (call->function >= CALL_MIN) {
        buffer_format(out, "%s(", name);
        groups_vtab_name(call->input, call->function == CALL_MIN ? PARTIAL_MIN : PARTIAL_MAX, out);
        return;
    }
    if (call->function == CALL_COUNT) {
        buffer_text(out, OWN_PREFIX "count(1");
    } else {
        buffer_format(out, OWN_PREFIX "%s_of_sums(", name);
        groups_vtab_name(call->input, PARTIAL_SUM, out);
    }
    buffer_text(out, ", ");
    groups_vtab_name(call->input, PARTIAL_COUNT, out);
}

static void rewrite_call(struct rewriting *rewriting, const struct aggregate_call *call)
{
    struct span argument = call->argument;
    if (call->input < COLUMN_COUNT) {
        rewrite_call_of_input(rewriting, call);
    } else if (argument.first == argument.end ||
               token_is(&rewriting->statement.tokens, argument.first, "*")) {
        buffer_text(replace(rewriting, (struct span){call->name, argument.end}),
                    OWN_PREFIX "count(1, " SAMPLES_COLUMN);
    } else if (call->function < CALL_MIN && !(call->function == CALL_COUNT && call->distinct)) {
        buffer_format(replace(rewriting, (struct span){call->name, call->name + 1}), OWN_PREFIX "%s",
                      aggregate_names[call->function]);
        buffer_text(&rewriting->edits[argument.end - 1].after, call->distinct ? "" : ", " SAMPLES_COLUMN);
    }
}

static void add_type_checks(struct rewriting *rewriting, const struct select *select,
                            const struct select_plan *plan)
{
    bool has_where = select->where.first < select->where.end;
    struct buffer *out = &rewriting->edits[select->where.end - 1].after;
    if (has_where)
        buffer_char(&rewriting->edits[select->where.first - 1].after, '(');
    buffer_text(out, has_where ? ")" : " WHERE 1");
    VEC_EACH (expression, plan->compared) {
        buffer_format(out, " AND " OWN_PREFIX "one_type(%zu, ", rewriting->type_checks++);
        span_write(&rewriting->statement.tokens, *expression, out);
        buffer_char(out, ')');
    }
}

/* Returns the new table's name, for the caller to free. */
static char *replace_table(struct rewriting *rewriting, const struct select *select)
{
    char *name = alloc_format(OWN_PREFIX "%zu", rewriting->tables++);
    replace(rewriting, select->table);
    buffer_format(&rewriting->edits[select->table.end - 1].after, "%s%s", name,
                  select->table.end == select->from.end ? " AS samples" : "");
    rewriting->is_nested |= !statement_is_only(&rewriting->statement, select);
    return name;
}

static bool read_groups(struct rewriting *rewriting, const struct select *select, struct select_plan *plan)
{
    char *name = replace_table(rewriting, select);
    VEC_EACH (condition, plan->filtered)
        buffer_char(replace(rewriting, *condition), '1');
    VEC_EACH (call, plan->calls)
        rewrite_call(rewriting, call);
    if (plan->compared.count)
        add_type_checks(rewriting, select, plan);
    bool ok = groups_vtab_register(rewriting->statement.db, name, plan->table) == SQLITE_OK;
    plan->table.filter = (struct filter){0};
    free(name);
    return ok && rewriting->type_checks <= TYPE_CHECKS_LIMIT;
}

/* The conditions stay, so that SQLite reads what is left in the same order. */
static bool read_fewer_samples(struct rewriting *rewriting, const struct select *select)
{
    const struct statement *statement = &rewriting->statement;
    struct filter filter = {0};
    if (!select_plan_filter(statement, select, &filter)) {
        filter_free(&filter);
        return true;
    }
    char *name = replace_table(rewriting, select);
    bool ok = vtab_register_filtered(statement->db, name, statement->source, filter) == SQLITE_OK;
    free(name);
    return ok;
}

static bool rewrite_selects(struct rewriting *rewriting)
{
    const struct tokens *tokens = &rewriting->statement.tokens;
    bool ok = true;
    for (size_t at = 0, selects = 0; ok && at < tokens->count; at++) {
        struct select select;
        struct select_plan plan = {0};
        if (!token_is(tokens, at, "select"))
            continue;
        if (select_parse(tokens, at, &select))
            ok = select_plan_make(&rewriting->statement, &select, &plan)
                     ? read_groups(rewriting, &select, &plan)
                     : read_fewer_samples(rewriting, &select);
        ok = ok && ++selects < SELECTS_LIMIT;
        select_plan_free(&plan);
        VEC_FREE(select.results);
    }
    return ok && rewriting->tables;
}

/* From the first token after any EXPLAIN. */
static void write_rewritten(struct rewriting *rewriting, struct buffer *out)
{
    const struct statement *statement = &rewriting->statement;
    for (size_t at = statement->with.first; at < statement->body.end; at++) {
        struct token token = statement->tokens.at[at];
        struct edit *edit = &rewriting->edits[at];
        buffer_add(out, token.text, edit->is_removed ? 0 : token.length);
        if (edit->is_removed || edit->after.count)
            buffer_format(out, " %s ", buffer_string(&edit->after));
        if (at + 1 < statement->body.end)
            buffer_add(out, token.text + token.length,
                       (size_t)(statement->tokens.at[at + 1].text - token.text) - token.length);
    }
}

/* Where our tokens might not be SQLite's: parameters, a word stuck to a hex number, and a byte order mark. */
static bool is_plain_token(const struct tokens *tokens, size_t at)
{
    const char *text = tokens->at[at].text;
    int64_t number;
    return !strchr("?:@$#", *text) && !text_starts_with(text, "\xEF\xBB\xBF") &&
           (sqlite3_strnicmp(text, "0x", 2) != 0 || token_integer(tokens, at, &number));
}

/* A result column without an alias is known by its text, which rewriting changes. */
static bool may_name_a_call(const struct tokens *tokens, size_t at)
{
    struct token token = tokens->at[at];
    if (token_is_any(tokens, at, COMPOUND_OPERATORS)) {
        struct span rest = {at, span_find(tokens, (struct span){at, tokens->count}, ")")};
        return span_has(tokens, (struct span){span_find(tokens, rest, "order"), rest.end}, "(");
    }
    return token_is(tokens, at, "natural") ||
           (*token.text == '"' && memchr(token.text, '(', token.length) && !token_is(tokens, at - 1, "as"));
}

static bool can_rewrite(const struct statement *statement)
{
    const struct tokens *tokens = &statement->tokens;
    for (size_t at = statement->with.first; at < statement->with.end; at = token_skip(tokens, at))
        if (token_spells(tokens, at, "samples"))
            return false;
    /* A statement that is run again must give the same rows again. */
    for (size_t at = 0; at < tokens->count; at++)
        if (!is_plain_token(tokens, at) || (token_is(tokens, at, "with") && at != statement->with.first) ||
            token_spells(tokens, at, "random") || token_spells(tokens, at, "randomblob"))
            return false;
    return token_is(tokens, statement->body.first, "select");
}

/* The steps of a statement's plan, but for how it reads virtual tables. The caller frees them. */
static char *plan_of(sqlite3 *db, const char *sql)
{
    char *explain = alloc_format("EXPLAIN QUERY PLAN %s", sql);
    sqlite3_stmt *steps = db_prepare(db, explain, &(struct error){""});
    struct buffer plan = {0};
    while (steps && sqlite3_step(steps) == SQLITE_ROW) {
        const char *step = (const char *)sqlite3_column_text(steps, 3);
        buffer_format(&plan, "%s\n", step && !strstr(step, " VIRTUAL TABLE INDEX ") ? step : "");
    }
    sqlite3_finalize(steps);
    free(explain);
    return buffer_take(&plan);
}

/* Another plan, such as another order of joins, could give the rows in another order. */
static bool keeps_surroundings(const struct statement *statement, const char *rewritten)
{
    for (size_t at = 0; at < statement->tokens.count; at++)
        if (may_name_a_call(&statement->tokens, at))
            return false;
    char *before = plan_of(statement->db, statement->tokens.at[statement->with.first].text),
         *after = plan_of(statement->db, rewritten);
    bool same = strcmp(before, after) == 0;
    free(before);
    free(after);
    return same;
}

static struct statement parse_statement(sqlite3 *db, struct vtab_source *source, const char *sql)
{
    struct tokens tokens = tokens_split(sql);
    size_t first = 0;
    while (token_is_any(&tokens, first, "explain query plan"))
        first++;
    size_t end = span_find(&tokens, (struct span){first, tokens.count}, ";");
    size_t body = token_is(&tokens, first, "with")
                      ? span_find(&tokens, (struct span){first, end}, "select values")
                      : first;
    return (struct statement){db, source, tokens, {first, body}, {body, end}};
}

sqlite3_stmt *pushdown_prepare(sqlite3 *db, struct vtab_source *source, const char *sql)
{
    struct rewriting rewriting = {.statement = parse_statement(db, source, sql)};
    struct statement *statement = &rewriting.statement;
    sqlite3_stmt *prepared = NULL;
    struct buffer out = {0};
    rewriting.edits = alloc_zeroed(statement->tokens.count, sizeof *rewriting.edits);
    if (source->is_used && !strcasestr(sql, OWN_PREFIX) && can_rewrite(statement) &&
        rewrite_selects(&rewriting) && functions_register(db)) {
        buffer_add(&out, sql, (size_t)(statement->tokens.at[statement->with.first].text - sql));
        size_t start = out.count;
        write_rewritten(&rewriting, &out);
        if (!rewriting.is_nested || keeps_surroundings(statement, buffer_string(&out) + start))
            prepared = db_prepare(db, buffer_string(&out), &(struct error){""});
    }
    for (size_t at = 0; at < statement->tokens.count; at++)
        buffer_free(&rewriting.edits[at].after);
    free(rewriting.edits);
    buffer_free(&out);
    VEC_FREE(statement->tokens);
    return prepared;
}
