#include "input/expression.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "util/memory.h"
#include "util/text.h"

#define BLANKS " \t"

static const char too_deep[] = "brackets are nested more than 64 deep";

struct parser {
    const char *text, *next;
    unsigned depth;
    struct syntax_error error;
};

static struct term *parse_chain(struct parser *parser, enum term_kind kind);

static struct term *
new_term(enum term_kind kind)
{
    struct term *term = new_zeroed(1, sizeof *term);

    term->kind = kind;
    return term;
}

void
expression_free(void *item)
{
    struct term *term = item;

    if (!term)
        return;
    list_clear(&term->operands, expression_free);
    free(term->name);
    free(term);
}

/* Frees the term that was being built. */
static struct term *
refuse(struct parser *parser, struct term *term, const char *cause)
{
    if (!parser->error.cause)
        parser->error = syntax_error_at(parser->text, parser->next, cause);
    expression_free(term);
    return NULL;
}

long double
expression_number(const char *text, char **end)
{
    long double exact = strtold(text, end);

    return exact == truncl(exact) && fabsl(exact) <= 0x1p64L ? exact : strtod(text, NULL);
}

static struct term *
parse_quoted(struct parser *parser)
{
    struct term *term = new_term(TERM_NAME);
    char *end = term->name = new_zeroed(strlen(parser->next), 1);

    for (parser->next++; *parser->next && *parser->next != '"'; *end++ = *parser->next++)
        parser->next +=
            *parser->next == '\\' && (parser->next[1] == '"' || parser->next[1] == '\\');
    if (!*parser->next || !*text_bare_name(term->name))
        return refuse(parser, term,
                      *parser->next ? "expected a name in the quotes" : "expected a closing quote");
    parser->next++;

    char *bare = must(strdup(text_bare_name(term->name)));

    free(term->name);
    term->name = bare;
    return term;
}

/* A word ends at a blank, or at a bracket that it did not open itself. */
static struct term *
parse_word(struct parser *parser)
{
    size_t length = 0;

    for (int open = 0;
         !strchr(BLANKS, parser->next[length]) && (open || parser->next[length] != ')'); length++)
        open += (parser->next[length] == '(') - (parser->next[length] == ')');

    char *word = must(strndup(parser->next, length)), *end;
    struct term *term = new_term(TERM_NUMBER);

    term->number = expression_number(word, &end);
    if (!*text_bare_name(word) || (length == 1 && strchr("+-*/", *word))) {
        term = refuse(parser, term, "expected a name or a number");
    } else if (*end || !isfinite(term->number)) {
        term->kind = TERM_NAME;
        term->name = must(strdup(text_bare_name(word)));
    }
    parser->next += length;
    free(word);
    return term;
}

static struct term *
parse_brackets(struct parser *parser, size_t opening, enum term_kind kind)
{
    if (parser->depth == DEEPEST_EXPRESSION)
        return refuse(parser, NULL, too_deep);
    parser->next += opening;
    parser->depth++;

    struct term *inner = parse_chain(parser, TERM_SUM);

    parser->depth--;
    parser->next += strspn(parser->next, BLANKS);
    if (!inner || *parser->next != ')')
        return refuse(parser, inner,
                      "expected a closing bracket, or an operator with a space on each side");
    parser->next++;

    struct term *term = new_term(kind);

    list_add(&term->operands, inner);
    return term;
}

static struct term *
parse_operand(struct parser *parser)
{
    static const struct {
        const char *opening;
        enum term_kind kind;
    } brackets[] = {
        {"(", TERM_SUM}, {"min(", TERM_MINIMUM}, {"mean(", TERM_MEAN}, {"max(", TERM_MAXIMUM}};

    parser->next += strspn(parser->next, BLANKS);
    for (size_t i = 0; i < sizeof brackets / sizeof *brackets; i++)
        if (!strncmp(parser->next, brackets[i].opening, strlen(brackets[i].opening)))
            return parse_brackets(parser, strlen(brackets[i].opening), brackets[i].kind);
    return *parser->next == '"' ? parse_quoted(parser) : parse_word(parser);
}

/* Returns the operator that it has passed, or 0. */
static char
accept_operator(struct parser *parser, const char *operators)
{
    const char *place = parser->next + strspn(parser->next, BLANKS);

    if (place == parser->next || !*place || !strchr(operators, *place) || !strchr(BLANKS, place[1]))
        return '\0';
    parser->next = place + 1;
    return *place;
}

static struct term *
parse_chain(struct parser *parser, enum term_kind kind)
{
    struct term *chain = new_term(kind);
    char operation = '\0';

    do {
        struct term *operand =
            kind == TERM_SUM ? parse_chain(parser, TERM_PRODUCT) : parse_operand(parser);

        if (!operand)
            return refuse(parser, chain, NULL);
        operand->operation = operation;
        list_add(&chain->operands, operand);
    } while ((operation = accept_operator(parser, kind == TERM_SUM ? "+-" : "*/")));
    if (chain->operands.count > 1)
        return chain;

    struct term *only = chain->operands.items[0];

    list_clear(&chain->operands, NULL);
    expression_free(chain);
    return only;
}

struct term *
expression_parse(const char *text, struct syntax_error *error)
{
    struct parser parser = {.text = text, .next = text};
    struct term *term = parse_chain(&parser, TERM_SUM);
    struct list names = {0};

    parser.next += strspn(parser.next, BLANKS);
    if (term)
        expression_names(term, &names);
    if (term && (*parser.next || !names.count))
        term = refuse(&parser, term,
                      *parser.next ? "expected an operator with a space on each side"
                                   : "expected an event's name");
    list_clear(&names, NULL);
    *error = parser.error;
    return term;
}

bool
expression_is_too_deep(struct syntax_error error)
{
    return error.cause == too_deep;
}

void
expression_names(const struct term *term, struct list *names)
{
    if (term->name)
        list_add(names, term->name);
    FOR_EACH(const struct term, operand, &term->operands)
        expression_names(operand, names);
}
