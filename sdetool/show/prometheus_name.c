#include "show/prometheus_name.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "util/memory.h"

#define ALPHANUMERIC "abcdefghijklmnopqrstuvwxyz0123456789"

/* Each list has a blank on both sides of every word. The first is of endings that a gauge must not
 * have. The second is of types and short units. The third is of units that are not base units, as
 * any is with a prefix. */
static const char endings[] = " total count sum bucket distribution created ";
static const char reserved[] =
    " counter gauge histogram summary untyped s ms us ns sec b kb mb gb tb pb m h d ";
static const char other_units[] = " minutes hours days weeks kelvin kelvins fahrenheit rankine "
                                  "inches yards miles bits calories pounds ounces ";
static const char base_units[] = " amperes bytes celsius grams joules meters metres seconds volts ";
static const char prefixes[] = " pico nano micro milli centi deci deca hecto kilo kibi mega mibi "
                               "mebi giga gibi tera tebi peta pebi ";

static bool
is_in(const char *list, const char *word, size_t length)
{
    char *wanted = new_text(" %.*s ", (int)length, word);
    bool is_found = strstr(list, wanted);

    free(wanted);
    return is_found;
}

static bool
is_objectionable(const char *word)
{
    size_t length = strlen(word);

    if (length > strlen("hectofahrenheit"))
        return false;
    if (is_in(reserved, word, length) || is_in(other_units, word, length))
        return true;
    for (size_t cut = strlen("kilo"); cut <= strlen("milli") && cut < length; cut++)
        if (is_in(prefixes, word, cut) && (is_in(base_units, word + cut, length - cut) ||
                                           is_in(other_units, word + cut, length - cut)))
            return true;
    return false;
}

/* A copy in lower case, with an underscore for all but letters and digits. */
static char *
cleaned(const char *text)
{
    char *words = must(strdup(text));

    for (char *each = words; *each; each++) {
        if (*each >= 'A' && *each <= 'Z')
            *each = (char)(*each - 'A' + 'a');
        if (!strchr(ALPHANUMERIC, *each))
            *each = '_';
    }
    return words;
}

char *
prometheus_label_name(const char *key)
{
    static const char taken[] = " event rank escaped shared reason le quantile job instance ";
    char *words = cleaned(key);
    bool is_free = *words >= 'a' && !is_in(taken, words, strlen(words));
    char *name = new_text("%s%s", is_free ? "" : "key_", words);

    free(words);
    return name;
}

/* A word that Prometheus objects to is joined to the one before it: wait_ms becomes waitms. */
char *
prometheus_name(const char *name, const char *suffix)
{
    char *words = cleaned(name), *rest = words;
    char *result = new_zeroed(1, sizeof "sde_event_value_" + strlen(name) + strlen(suffix));
    char *start = stpcpy(result, "sde"), *end = start;

    for (const char *word; (word = strtok_r(rest, "_", &rest));) {
        end = stpcpy(stpcpy(end, "_"), word);
        for (char *joint; is_objectionable((joint = strrchr(result, '_')) + 1); end--) {
            if (joint == start) {
                static const char filler[] = "_event";

                memmove(joint + sizeof filler - 1, joint + 1, strlen(joint + 1) + 1);
                memcpy(joint, filler, sizeof filler - 1);
                end += strlen("event");
                break;
            }
            memmove(joint, joint + 1, strlen(joint + 1) + 1);
        }
    }

    const char *last = end == start ? "" : strrchr(result, '_') + 1;

    if (end == start)
        end = stpcpy(end, "_event");
    if (!*suffix && is_in(endings, last, strlen(last)))
        suffix = "_value";
    stpcpy(end, *suffix && !strcmp(last, suffix + 1) && last != start + 1 ? "" : suffix);
    free(words);
    return result;
}
