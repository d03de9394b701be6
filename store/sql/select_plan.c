#include "store/sql/select_plan.h"

/* Functions of their arguments alone. Any other may be an aggregate, or differ from call to call. */
#define SCALAR_FUNCTIONS                                                                                     \
    "abs ceil ceiling char coalesce concat concat_ws exp floor format hex ifnull iif instr length likely "   \
    "ln log "                                                                                                \
    "log10 log2 lower ltrim max min mod nullif pow power printf quote round rtrim sign sqrt substr "         \
    "substring "                                                                                             \
    "trim trunc typeof unicode unlikely upper"
#define FALLIBLE_WORDS "abs escape select"

enum {
    SUBQUERY_MEMORY =
        40 << 20 /* for the engine, since SQLite holds the results of other subqueries meanwhile */
};

const char *const aggregate_names[CALL_FUNCTIONS] = {"count", "sum", "total", "avg", "min", "max"};

struct walk {
    const struct statement *statement;
    const struct tokens *tokens;
    const struct select *select;
    struct select_plan *out;
    VEC(struct span) terms; /* of GROUP BY */
    bool is_key[COLUMN_COUNT], is_term[COLUMN_COUNT];
    uint64_t interval;    /* of which every time that is used may be rounded down to a multiple */
    bool has_bare_column; /* one that may differ within a group, which SQLite takes from its first row */
    bool has_window;
    bool loses_index; /* a condition that is left to SQLite might have used the store's index */
};

enum place {
    PER_SAMPLE,
    PER_GROUP,
};

bool statement_is_only(const struct statement *statement, const struct select *select)
{
    return select->all.first == statement->body.first && select->all.end == statement->body.end;
}

/* Whether a subquery uses no column from outside. In double quotes, one would pass for a string. */
static bool stands_alone(const struct statement *statement, struct span subquery)
{
    struct buffer sql = {0};
    sqlite3_stmt *prepared = NULL;
    int allowed = 0;
    span_write(&statement->tokens, statement->with, &sql);
    buffer_text(&sql, " SELECT 1 FROM (");
    span_write(&statement->tokens, subquery, &sql);
    buffer_char(&sql, ')');
    sqlite3_db_config(statement->db, SQLITE_DBCONFIG_DQS_DML, -1, &allowed);
    sqlite3_db_config(statement->db, SQLITE_DBCONFIG_DQS_DML, 0, NULL);
    bool ok = sqlite3_prepare_v2(statement->db, buffer_string(&sql), -1, &prepared, NULL) == SQLITE_OK;
    sqlite3_db_config(statement->db, SQLITE_DBCONFIG_DQS_DML, allowed, NULL);
    sqlite3_finalize(prepared);
    buffer_free(&sql);
    return ok;
}

/* The product of the whole numbers that the column at `at` is first of all divided by. */
static uint64_t divisor_of(const struct tokens *tokens, size_t at)
{
    size_t before = token_is(tokens, at - 1, ".") ? at - 3 : at - 1;
    int64_t product = 1, divisor, next;
    if (!token_is_any(tokens, before, "( ,") && !token_is_keyword(tokens, before))
        return 1;
    for (; token_is(tokens, at + 1, "/") && token_integer(tokens, at + 2, &divisor) && divisor > 0 &&
           !token_is_any(tokens, at + 3, "| collate") &&
           !(token_is(tokens, at + 3, "-") && *token_at(tokens, at + 4).text == '>') &&
           !__builtin_mul_overflow(product, divisor, &next);
         at += 2)
        product = next;
    return (uint64_t)product;
}

static void use_column(struct walk *walk, enum column column, size_t at)
{
    walk->is_key[column] = true;
    for (uint64_t rest = column == COLUMN_TIME ? divisor_of(walk->tokens, at) : 0; rest;) {
        uint64_t remainder = walk->interval % rest;
        walk->interval = rest;
        rest = remainder;
    }
}

static bool same_tokens(const struct tokens *tokens, struct span span, size_t other)
{
    for (size_t at = span.first; at < span.end; at++, other++) {
        struct token a = token_at(tokens, at), b = token_at(tokens, other);
        if (a.length != b.length ||
            (strchr("'\"", *a.text) ? memcmp(a.text, b.text, a.length)
                                    : sqlite3_strnicmp(a.text, b.text, (int)a.length)) != 0)
            return false;
    }
    return true;
}

/* The end of a whole operand that starts here and is a term of GROUP BY, or 0. */
static size_t term_end(const struct walk *walk, struct span span, size_t at)
{
    if (at != span.first && !token_is_any(walk->tokens, at - 1, "( ,"))
        return 0;
    VEC_EACH (term, walk->terms) {
        size_t end = at + term->end - term->first;
        if (end > at && (end == span.end || (end < span.end && token_is_any(walk->tokens, end, ") ,"))) &&
            same_tokens(walk->tokens, *term, at))
            return end;
    }
    return 0;
}

static bool walk_expression(struct walk *walk, struct span span, enum place place);

/* `end` is past any FILTER clause. Whether a lone column is a key or an input is settled last. */
static bool walk_aggregate(struct walk *walk, struct aggregate_call call, size_t end)
{
    const struct tokens *tokens = walk->tokens;
    call.distinct = token_is(tokens, call.argument.first, "distinct");
    call.argument.first += token_is_any(tokens, call.argument.first, "distinct all");
    call.input = call.distinct ? COLUMN_COUNT : select_column(tokens, call.argument);
    VEC_PUSH(walk->out->calls, call);
    if (call.function >= CALL_MIN || (call.distinct && call.function != CALL_COUNT))
        if (select_column(tokens, call.argument) == COLUMN_COUNT)
            VEC_PUSH(walk->out->compared, call.argument);
    return span_find(tokens, call.argument, "order") == call.argument.end &&
           (call.input < COLUMN_COUNT || walk_expression(walk, call.argument, PER_SAMPLE)) &&
           walk_expression(walk, (struct span){call.argument.end, end}, PER_SAMPLE);
}

/* Leaves *at on the last token that has been dealt with. */
static bool walk_call(struct walk *walk, size_t *at, enum place place)
{
    const struct tokens *tokens = walk->tokens;
    size_t end = token_skip(tokens, *at + 1);
    struct aggregate_call call = {*at, {*at + 2, end - 1}, .function = 0};
    if (token_is(tokens, end, "filter") && token_is(tokens, end + 1, "("))
        end = token_skip(tokens, end + 1);
    if (token_is(tokens, end, "over") && token_is(tokens, end + 1, "("))
        return walk->has_window = true;
    while (call.function < CALL_FUNCTIONS && !token_spells(tokens, *at, aggregate_names[call.function]))
        call.function++;
    if (call.function == CALL_FUNCTIONS || span_find(tokens, call.argument, ",") < call.argument.end)
        return token_is_any(tokens, *at, SCALAR_FUNCTIONS);
    *at = end - 1;
    return place == PER_GROUP && walk_aggregate(walk, call, end);
}

static bool is_rowid(const struct tokens *tokens, size_t at)
{
    return token_spells(tokens, at, "rowid") || token_spells(tokens, at, "oid") ||
           token_spells(tokens, at, "_rowid_");
}

static bool walk_expression(struct walk *walk, struct span span, enum place place)
{
    const struct tokens *tokens = walk->tokens;
    bool ok = true;
    for (size_t at = span.first; ok && at < span.end; at++) {
        enum column column = select_column_at(tokens, at);
        size_t end = place == PER_GROUP ? term_end(walk, span, at) : 0;
        if (end) {
            ok = walk_expression(walk, (struct span){at, end}, PER_SAMPLE);
            at = end - 1;
        } else if (token_is(tokens, at, "(") && token_is(tokens, at + 1, "select")) {
            end = token_skip(tokens, at);
            ok = stands_alone(walk->statement, (struct span){at + 1, end - 1});
            at = end - 1;
        } else if (token_is_name(tokens, at) && token_is(tokens, at + 1, "(")) {
            ok = walk_call(walk, &at, place);
        } else if (column < COLUMN_COUNT) {
            use_column(walk, column, at);
            walk->has_bare_column |= place == PER_GROUP && !walk->is_term[column];
        } else {
            ok = !token_is_any(tokens, at, "collate values current_date current_time current_timestamp") &&
                 !is_rowid(tokens, at);
        }
    }
    return ok;
}

/* A name is a column before it is an alias. */
static bool walk_group_by(struct walk *walk)
{
    const struct select *select = walk->select;
    for (struct span list = select->group_by; list.first < list.end;) {
        struct span term = select_next_item(walk->tokens, &list);
        const struct result_column *named = select_find_alias(walk->tokens, select, term.first);
        int64_t ordinal;
        if (term.first + 1 == term.end && select_column(walk->tokens, term) == COLUMN_COUNT) {
            if (token_integer(walk->tokens, term.first, &ordinal) &&
                (uint64_t)ordinal - 1 < select->results.count)
                named = &select->results.at[ordinal - 1];
            term = named ? named->expression : term;
        }
        enum column column = select_column(walk->tokens, term);
        if (column < COLUMN_COUNT) {
            walk->is_term[column] = true;
        } else {
            VEC_PUSH(walk->terms, term);
            VEC_PUSH(walk->out->compared, term);
        }
        if (!walk_expression(walk, term, PER_SAMPLE))
            return false;
    }
    return true;
}

/* Here a name is an alias before it is a column. */
static bool walk_order_by(struct walk *walk)
{
    for (struct span list = walk->select->order_by; list.first < list.end;) {
        struct span term = select_next_item(walk->tokens, &list);
        term.end -= term.end - term.first > 2 && token_is(walk->tokens, term.end - 2, "nulls") ? 2 : 0;
        term.end -= token_is_any(walk->tokens, term.end - 1, "asc desc");
        term.end -= term.end - term.first > 2 && token_is(walk->tokens, term.end - 2, "collate") ? 2 : 0;
        if ((term.first + 1 != term.end || !select_find_alias(walk->tokens, walk->select, term.first)) &&
            !walk_expression(walk, term, PER_GROUP))
            return false;
    }
    return true;
}

/* Any function that is not known may fail, as those of JSON do, and their operators -> and ->>. */
static bool span_may_fail(const struct tokens *tokens, struct span span)
{
    for (size_t at = span.first; at < span.end; at++) {
        bool is_call = token_is_name(tokens, at) && token_is(tokens, at + 1, "(");
        if ((is_call && !token_is_any(tokens, at, SCALAR_FUNCTIONS)) ||
            (token_is(tokens, at, "-") && token_is_any(tokens, at + 1, "> >>")))
            return true;
    }
    return span_has(tokens, span, FALLIBLE_WORDS);
}

static bool may_fail(const struct tokens *tokens, const struct select *select, struct span condition)
{
    for (size_t at = condition.first; at < condition.end; at++) {
        const struct result_column *named = select_find_alias(tokens, select, at);
        if (named && span_may_fail(tokens, named->expression))
            return true;
    }
    return span_may_fail(tokens, condition);
}

/* A condition that may fail must still meet the samples that later ones rule out. */
static bool walk_where(struct walk *walk)
{
    struct conjuncts all = {0};
    bool ok = true, may_filter = true;
    conditions_split(walk->tokens, walk->select->where, &all);
    VEC_EACH (condition, all) {
        may_filter = may_filter && !may_fail(walk->tokens, walk->select, *condition);
        if (may_filter &&
            condition_to_term(walk->statement->db, walk->tokens, *condition, &walk->out->table.filter)) {
            VEC_PUSH(walk->out->filtered, *condition);
            continue;
        }
        ok = ok && walk_expression(walk, *condition, PER_SAMPLE);
        for (size_t at = condition->first; at < condition->end; at++)
            walk->loses_index |= vtab_is_indexed(select_column_at(walk->tokens, at));
    }
    VEC_FREE(all);
    return ok;
}

static bool add_input(struct partial_plan *plan, const struct aggregate_call *call)
{
    enum cell_type type = column_at(call->input)->heading.type;
    size_t index = 0;
    while (index < plan->input_count && plan->inputs[index] != call->input)
        index++;
    if (index == PARTIAL_INPUTS_LIMIT ||
        (call->function != CALL_COUNT && (!cell_is_numeric(type) || type == CELL_DATE)))
        return false;
    plan->inputs[index] = call->input;
    plan->input_count = MAX(plan->input_count, index + 1);
    plan->needs_extremes |= call->function >= CALL_MIN;
    return true;
}

static bool choose_columns(struct walk *walk)
{
    struct partial_plan *plan = &walk->out->table.plan;
    bool buckets = walk->interval > 1 && partials_times_fit(walk->statement->source->session->store);
    VEC_EACH (call, walk->out->calls) {
        if (call->input == COLUMN_COUNT)
            continue;
        bool is_key = walk->is_key[call->input] && !(buckets && call->input == COLUMN_TIME);
        if (!is_key && add_input(plan, call))
            continue;
        buckets &= call->input != COLUMN_TIME;
        walk->is_key[call->input] = true;
        call->input = COLUMN_COUNT;
    }
    plan->grouping.interval = buckets ? walk->interval : 0;
    for (enum column column = 0; column < COLUMN_COUNT; column++) {
        if (walk->is_key[column] && plan->grouping.key_count == GROUP_KEYS_LIMIT)
            return false;
        if (walk->is_key[column])
            plan->grouping.keys[plan->grouping.key_count++] =
                buckets && column == COLUMN_TIME ? COLUMN_TIME_BUCKET : column;
    }
    return true;
}

/* Whether it has far fewer values than there are samples, unlike an address. */
static bool is_coarse(enum column key)
{
    return column_at(key)->in_catalog || column_at(key)->field == FIELD_TOTAL_LAT ||
           key == COLUMN_TIME_BUCKET;
}

/* Nearly every sample has a time of its own. */
static bool is_worthwhile(const struct walk *walk)
{
    const struct grouping *grouping = &walk->out->table.plan.grouping;
    for (size_t i = 0; i < grouping->key_count; i++) {
        enum column key = grouping->keys[i];
        if (key == COLUMN_TIME || key == COLUMN_WALL_TIME || key == COLUMN_TICKS ||
            (walk->loses_index && !is_coarse(key)))
            return false;
    }
    return true;
}

/* Under IN or OR, SQLite may read the samples once for each value of an indexed column. Any such condition
 * around a subquery may be moved into it. */
static bool keeps_capture_order(const struct walk *walk)
{
    const struct select_plan *out = walk->out;
    bool has_indexed_key = false;
    size_t from = 0;
    for (enum column column = 0; column < COLUMN_COUNT; column++)
        has_indexed_key |= walk->is_key[column] && vtab_is_indexed(column);
    for (size_t i = 0; i < out->filtered.count; from = out->filtered.at[i++].end)
        if ((vtab_is_indexed(out->table.filter.terms.at[i].column) &&
             span_has(walk->tokens, out->filtered.at[i], "in")) ||
            (has_indexed_key &&
             span_has(walk->tokens, (struct span){from, out->filtered.at[i].first}, "in or")))
            return false;
    return !has_indexed_key || !span_has(walk->tokens, (struct span){from, walk->tokens->count}, "in or");
}

/* Entries of branch stacks are rows only if SQLite hands the samples table a constraint on `op`. */
static bool knows_branch_entries(const struct walk *walk)
{
    const struct select *select = walk->select;
    if (walk->is_key[COLUMN_OP] &&
        (!statement_is_only(walk->statement, select) || select->having.first < select->having.end))
        return false;
    size_t conditions = 0;
    for (size_t at = select->where.first; at < select->where.end; at++)
        conditions += select_column_at(walk->tokens, at) == COLUMN_OP ||
                      (walk->is_key[COLUMN_OP] && select_column_at(walk->tokens, at) == COLUMN_COUNT &&
                       select_find_alias(walk->tokens, select, at));
    return !conditions || (conditions == 1 && filter_find(&walk->out->table.filter, COLUMN_OP) &&
                           !span_has(walk->tokens, select->where, "in or"));
}

static bool walk_select(struct walk *walk)
{
    const struct select *select = walk->select;
    struct select_plan *out = walk->out;
    bool ok = !select->has_star && walk_group_by(walk) && walk_where(walk);
    VEC_EACH (result, select->results)
        ok = ok && walk_expression(walk, result->expression, PER_GROUP);
    bool aggregates = out->calls.count || select->group_by.first < select->group_by.end;
    if (!ok || !walk_expression(walk, select->having, PER_GROUP) || !walk_order_by(walk) ||
        (!aggregates && (!select->distinct || walk->has_window)))
        return false;
    out->table.plan.in_order = walk->has_bare_column || !aggregates;
    out->table.plan.may_stop_early = !aggregates;
    /* Beside min or max, a bare column comes from the row that has the extreme. */
    VEC_EACH (call, out->calls)
        if (walk->has_bare_column && call->function >= CALL_MIN)
            return false;
    VEC_EACH (expression, out->compared)
        if (span_has(walk->tokens, *expression, "select"))
            return false;
    return choose_columns(walk) && is_worthwhile(walk) &&
           (!out->table.plan.in_order || keeps_capture_order(walk)) &&
           (!walk->statement->source->has_branch_entries || knows_branch_entries(walk));
}

bool select_plan_make(const struct statement *statement, const struct select *select,
                      struct select_plan *plan)
{
    struct walk walk = {statement, &statement->tokens, select, .out = plan};
    *plan = (struct select_plan){.table.source = statement->source};
    plan->table.plan.grouping.memory = statement_is_only(statement, select) ? 0 : SUBQUERY_MEMORY;
    bool ok =
        walk_select(&walk) && (statement_is_only(statement, select) || stands_alone(statement, select->all));
    VEC_FREE(walk.terms);
    return ok;
}

bool select_plan_filter(const struct statement *statement, const struct select *select, struct filter *filter)
{
    struct conjuncts all = {0};
    conditions_split(&statement->tokens, select->where, &all);
    for (size_t i = 0; i < all.count && !may_fail(&statement->tokens, select, all.at[i]); i++)
        condition_to_term(statement->db, &statement->tokens, all.at[i], filter);
    VEC_FREE(all);
    if (statement->source->has_branch_entries)
        filter_remove(filter, COLUMN_OP);
    return filter->terms.count &&
           (statement_is_only(statement, select) || stands_alone(statement, select->all));
}

void select_plan_free(struct select_plan *plan)
{
    filter_free(&plan->table.filter);
    VEC_FREE(plan->filtered);
    VEC_FREE(plan->calls);
    VEC_FREE(plan->compared);
}
