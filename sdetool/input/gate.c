#include "input/gate.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "util/fail.h"
#include "util/memory.h"
#include "util/text.h"

#define BLANKS " \t"
#define RELATION_BYTES "<>=!"

enum {
    LONGEST_GATE = 8192,
};

static const char *
relation_at(const char *place)
{
    static const char *const relations[] = {"<=", ">=", "==", "!=", "<", ">"};

    for (size_t i = 0; i < sizeof relations / sizeof *relations; i++)
        if (!strncmp(place, relations[i], strlen(relations[i])))
            return relations[i];
    return NULL;
}

/* Reads what follows a relation: a number, and then nothing but a comment. */
static struct syntax_error
parse_bound(const char *line, const char *start, const char **end)
{
    char *after;
    long double bound = strtold(start, &after);
    const char *rest = after + strspn(after, BLANKS);

    *end = after;
    if (after == start || !isfinite(bound))
        return syntax_error_at(line, start, "expected a number");
    if (*rest && *rest != '#')
        return syntax_error_at(line, rest,
                               "unexpected text after the number; write numbers as in 4000 or 0.5");
    return (struct syntax_error){0};
}

/* Fills in the gate's left side, from the `length` bytes at `start`. */
static struct syntax_error
parse_left(const char *line, const char *start, size_t length, struct gate *gate)
{
    char *written = must(strndup(start, length));
    const char *bare = text_bare_name(text_trim(written));
    struct syntax_error error = {0};

    gate->expression = expression_parse(bare, &gate->expression_error);
    if (!*bare)
        error = syntax_error_at(line, start, "expected an event's name");
    else if (expression_is_too_deep(gate->expression_error))
        error = syntax_error_at(line, start, gate->expression_error.cause);
    else
        gate->name = must(strdup(bare));
    free(written);
    return error;
}

/* Names may hold any of a relation's bytes, so the relation is the first that a number follows. */
struct syntax_error
gate_parse(const char *line, struct gate *gate)
{
    const char *name = line + strspn(line, BLANKS);
    struct syntax_error error =
        syntax_error_at(line, name + strlen(name), "expected one of < <= == != >= > and a number");

    *gate = (struct gate){0};
    if (!*name || *name == '#')
        return (struct syntax_error){0};
    if (strlen(line) > LONGEST_GATE)
        return syntax_error_at(line, line + LONGEST_GATE, "the line is longer than 8192 bytes");
    for (const char *place = name; (place = strpbrk(place, RELATION_BYTES)); place++) {
        const char *relation = relation_at(place), *end;
        bool starts_word = place == name || strchr(BLANKS, place[-1]);
        size_t run = strspn(place, RELATION_BYTES);

        if (!relation || (starts_word && run > strlen(relation))) {
            error = syntax_error_at(line, place, "expected one of < <= == != >= >");
            place += starts_word ? run - 1 : 0;
            continue;
        }

        const char *bound = place + strlen(relation) + strspn(place + strlen(relation), BLANKS);

        error = parse_bound(line, bound, &end);
        if (error.cause) {
            place += strlen(relation) - 1;
            continue;
        }
        error = parse_left(line, name, (size_t)(place - name), gate);
        if (!error.cause) {
            gate->bound_text = must(strndup(bound, (size_t)(end - bound)));
            gate->bound = expression_number(gate->bound_text, NULL);
            gate->relation = relation;
        }
        break;
    }
    return error;
}

bool
gate_holds(const struct gate *gate, long double value)
{
    if (isnan(value))
        return false;
    if (gate->relation[0] == '!')
        return value != gate->bound;
    return strchr(gate->relation, value < gate->bound ? '<' : value > gate->bound ? '>' : '=');
}

void
gate_free(void *item)
{
    struct gate *gate = item;

    expression_free(gate->expression);
    free(gate->name);
    free(gate->bound_text);
    free(gate);
}

/* Returns whether the line held a gate. */
static bool
add_line(struct list *gates, const char *line, const char *source, size_t number)
{
    struct gate gate;
    struct syntax_error error = gate_parse(line, &gate);

    if (error.cause)
        fail(EXIT_USAGE, "%s: line %zu, column %zu: %s, in '%.200s'", source, number, error.column,
             error.cause, line);
    if (gate.name)
        list_add(gates, memcpy(new_zeroed(1, sizeof gate), &gate, sizeof gate));
    return gate.name;
}

void
gates_add(struct list *gates, const char *text)
{
    if (!add_line(gates, text, "--expect", 1))
        fail(EXIT_USAGE,
             "--expect: line 1, column 1: expected a gate, as in 'Lib::misses <= 4000'");
}

bool
gates_add_file(struct list *gates, const char *path)
{
    struct list lines = lines_read(path);
    size_t before = gates->count;

    FOR_EACH(const char, line, &lines)
        add_line(gates, line, path, line_index + 1);
    list_clear(&lines, free);
    return gates->count > before;
}
