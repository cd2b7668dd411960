#include "input/by_rank.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "protocol/format.h"
#include "util/fail.h"
#include "util/memory.h"
#include "util/text.h"

#define BLANKS " \t"

struct parser {
    const char *line, *next;
    struct syntax_error error;
};

static bool
refuse(struct parser *parser, const char *cause)
{
    parser->error = syntax_error_at(parser->line, parser->next, cause);
    return false;
}

static void
skip_blanks(struct parser *parser)
{
    parser->next += strspn(parser->next, BLANKS);
}

static bool
accept(struct parser *parser, const char *word)
{
    skip_blanks(parser);
    if (strncmp(parser->next, word, strlen(word)) != 0)
        return false;
    parser->next += strlen(word);
    return true;
}

static bool
parse_rank(struct parser *parser, uint64_t *rank)
{
    char *end;

    skip_blanks(parser);
    if (!isdigit((unsigned char)*parser->next))
        return refuse(parser, "expected \"default\", a rank, or a range such as 4-7");
    *rank = strtoull(parser->next, &end, 10);
    if (*rank > MAX_RANK)
        return refuse(parser, "the highest rank is 16777215");
    parser->next = end;
    return true;
}

static bool
parse_ranks(struct parser *parser, uint64_t wanted, bool *holds_wanted)
{
    do {
        uint64_t first, last;

        if (!parse_rank(parser, &first))
            return false;
        last = first;
        if (accept(parser, "-") && !parse_rank(parser, &last))
            return false;
        if (last < first)
            return refuse(parser, "the range runs backwards");
        *holds_wanted |= wanted >= first && wanted <= last;
    } while (accept(parser, ","));
    return true;
}

static bool
is_at_comment(const struct parser *parser, const char *place)
{
    return *place == '#' && (place == parser->line || strchr(BLANKS, place[-1]));
}

/* A backslash keeps the next byte, and stays in the name, where a glob takes it the same way. */
static bool
parse_names(struct parser *parser, char separator, struct list *names)
{
    for (const char *start = parser->next;; parser->next++) {
        const char *place = parser->next;
        bool is_last = !*place || *place == ';' || is_at_comment(parser, place);

        if (separator == ':' && !strncmp(place, "::", 2))
            return refuse(parser, "names with \"::\" need the form RANKS=NAME,NAME");
        if (*place == '\\' && place[1])
            parser->next++;
        if (!is_last && *place != separator)
            continue;

        char *name = must(strndup(start, (size_t)(place - start)));

        if (names && *text_trim(name))
            list_add(names, must(strdup(text_trim(name))));
        free(name);
        start = place + 1;
        if (is_last)
            return true;
    }
}

/* Of the units that name a rank, the first stands. */
static bool
parse_unit(struct parser *parser, struct rank_choice *choice)
{
    bool is_default = accept(parser, "default"), is_own = false;
    struct list *names = NULL;

    if (!is_default && !parse_ranks(parser, choice->rank, &is_own))
        return false;
    if (is_default && !choice->has_default)
        names = &choice->fallback;
    if (is_own && !choice->has_own)
        names = &choice->own;
    choice->has_default |= is_default;
    choice->has_own |= is_own;
    if (accept(parser, "="))
        return parse_names(parser, ',', names);
    if (accept(parser, ":"))
        return parse_names(parser, ':', names);
    return refuse(parser, "expected = and the events");
}

struct syntax_error
by_rank_parse(const char *line, struct rank_choice *choice)
{
    struct parser parser = {.line = line, .next = line};

    do {
        while (accept(&parser, ";"))
            continue;
    } while (*parser.next && *parser.next != '#' && parse_unit(&parser, choice));
    return parser.error;
}

void
by_rank_choose(const char *argument, uint64_t rank, struct list *events)
{
    const char *path = argument + (*argument == '@');
    bool is_file = path != argument || !strpbrk(argument, "=:") || access(path, F_OK) == 0;
    struct rank_choice choice = {.rank = rank};
    struct list lines = is_file ? lines_read(path) : (struct list){0};
    char *text = must(strdup(is_file ? "" : argument)), *rest = text;

    for (const char *line; !is_file && (line = strsep(&rest, "\r\n"));)
        list_add(&lines, must(strdup(line)));
    FOR_EACH(const char, line, &lines) {
        struct syntax_error error = by_rank_parse(line, &choice);

        if (error.cause)
            fail(EXIT_USAGE, "%s: line %zu, column %zu: %s", is_file ? path : "--events-by-rank",
                 line_index + 1, error.column, error.cause);
    }
    if (!choice.has_own && !choice.has_default)
        warning("warning: --events-by-rank has neither a default nor a unit for rank %" PRIu64,
                rank);
    FOR_EACH(const char, name, choice.has_own ? &choice.own : &choice.fallback)
        list_add(events, must(strdup(name)));
    list_clear(&choice.own, free);
    list_clear(&choice.fallback, free);
    list_clear(&lines, free);
    free(text);
}
