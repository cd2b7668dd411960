#include "symbols/spelling.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "util/memory.h"

char *__cxa_demangle(const char *name, char *buffer, size_t *size, int *status);

/* The length of `start` if the text opens with it, or else 0. */
static size_t
match(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) ? 0 : strlen(start);
}

static size_t
word_length(const char *text)
{
    size_t length = 0;

    while (isalnum((unsigned char)text[length]) || text[length] == '_' || text[length] == '$' ||
           (unsigned char)text[length] > 0x7f)
        length++;
    return length;
}

/* A word, an operator whose signs could be taken for brackets, or else one character. */
static size_t
token_length(const char *text)
{
    static const char *const signs[] = {"()", "[]", "<=>", "<<=", ">>=", "->*", "<<",
                                        ">>", "<=", ">=",  "->",  "< ",  "<",   ">"};
    size_t length = word_length(text);

    if (length && length == match(text, "operator"))
        for (size_t i = 0; i < sizeof signs / sizeof *signs; i++)
            if (match(text + length, signs[i]))
                return length + strlen(signs[i]);
    return length ? length : *text != '\0';
}

/* From an opening bracket to its partner. Inside other brackets, < and > may be comparisons. */
static size_t
group_length(const char *text)
{
    const char *at = text;
    int angles = 0, others = 0;

    do {
        others +=
            (*at == '(' || *at == '{' || *at == '[') - (*at == ')' || *at == '}' || *at == ']');
        angles += others ? 0 : (*at == '<') - (*at == '>');
        at += token_length(at);
    } while (*at && (angles > 0 || others > 0));
    return (size_t)(at - text);
}

static size_t
parameters_length(const char *text)
{
    static const char *const qualifiers[] = {" const", " volatile", " restrict", " &&", " &"};
    size_t length = group_length(text);

    for (size_t i = 0; i < sizeof qualifiers / sizeof *qualifiers; i++) {
        size_t more = match(text + length, qualifiers[i]);

        length += word_length(text + length + more) ? 0 : more;
    }
    return length;
}

/* GCC writes "{lambda(int)#1}::operator()", and Clang sometimes "$_0::operator()". 0 for others. */
static size_t
lambda_length(const char *text)
{
    size_t length = match(text, "{lambda") ? group_length(text)
                    : match(text, "$_")    ? word_length(text)
                                           : 0;
    size_t call = length ? match(text + length, "::operator()") : 0;

    length += call;
    return call && text[length] == '<' ? length + group_length(text + length) : length;
}

/* The spaces of "operator new" and "operator unsigned int" are part of the name. */
static size_t
part_length(const char *text)
{
    if (*text == '<' || *text == '{' || match(text, "(anonymous namespace)"))
        return group_length(text);
    if (match(text, "operator ") || match(text, "operator\"\""))
        return strcspn(text, "(");
    return token_length(text) + (match(text, "operator<< <") != 0);
}

static char *
shorten(const char *text)
{
    /* At worst, a lambda's mark replaces the two characters "$_". */
    char *name = new_zeroed(strlen(text) / 2 + 1, sizeof LAMBDA), *end = name;

    for (size_t length; *text && *text != ')'; text += length) {
        if ((length = lambda_length(text))) {
            end = stpcpy(end, LAMBDA);
        } else if ((length = match(text, " ") + match(text, "(*") + match(text, "(&"))) {
            end = name; /* so far, it was the return type */
        } else if (match(text, "[abi:")) {
            length = group_length(text);
        } else if (*text == '(' && !match(text, "(anonymous namespace)")) {
            length = parameters_length(text);
        } else {
            length = part_length(text);
            end = mempcpy(end, text, length);
        }
    }
    *end = '\0';
    return name;
}

bool
spelling_is_mangled(const char *symbol)
{
    return match(symbol, "_Z");
}

static bool
is_fortran_external(const char *name)
{
    size_t length = strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_");

    return islower((unsigned char)*name) && !name[length] && name[length - 1] == '_';
}

char *
spelling_of_symbol(const char *symbol, bool may_be_fortran)
{
    const char *procedure = match(symbol, "__") ? strstr(symbol, "_MOD_") : NULL;

    if (procedure)
        symbol = procedure + strlen("_MOD_");

    /* What follows a dot or an @ is the compiler's or the linker's: "work.constprop.0". */
    size_t length = strcspn(symbol, ".@");
    char *name = must(strndup(symbol, length ? length : strlen(symbol)));
    char *demangled = spelling_is_mangled(name) ? __cxa_demangle(name, NULL, NULL, NULL) : NULL;

    if (demangled) {
        free(name);
        name = shorten(demangled);
        free(demangled);
    } else if (!strcmp(name, "MAIN__")) {
        memcpy(name, "main", sizeof "main");
    } else if (may_be_fortran && !procedure && is_fortran_external(name)) {
        name[strlen(name) - 1] = '\0';
    }
    return name;
}

char *
spelling_without_templates(const char *name)
{
    char *plain = new_zeroed(strlen(name) + 1, 1), *end = plain;

    for (size_t length; *name; name += length) {
        length = *name == '<' ? group_length(name) : token_length(name);
        if (*name != '<')
            end = mempcpy(end, name, length);
    }
    return plain;
}
