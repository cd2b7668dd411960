#include "judge/junit.h"

#include <stdlib.h>

#include "judge/finding.h"
#include "util/text.h"

/* XML cannot hold most control characters at all, so they are spelt out. */
static void
print_text(const char *before, const char *text, const char *after, FILE *output)
{
    char *escaped = text_with_entities(text, "<>&\"'");

    fprintf(output, "%s%s%s", before, escaped, after);
    free(escaped);
}

static void
print_case(const struct finding *finding, FILE *output)
{
    fprintf(output, "    <testcase classname=\"sdetool.%s\"", finding->suite);
    print_text(" name=\"", finding->name, "\" time=\"0\">", output);
    if (finding->outcome == FAILED) {
        print_text("<failure message=\"", finding->message, "\">", output);
        print_text("", finding->message, "</failure>", output);
    } else if (finding->outcome == SKIPPED) {
        print_text("<skipped message=\"", finding->message, "\"/>", output);
    } else {
        print_text("<system-out>", finding->message, "</system-out>", output);
    }
    fputs("</testcase>\n", output);
}

void
junit_print(const struct list *findings, FILE *output)
{
    size_t failures = 0, skipped = 0;

    FOR_EACH(const struct finding, finding, findings) {
        failures += finding->outcome == FAILED;
        skipped += finding->outcome == SKIPPED;
    }
    fprintf(
        output,
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites tests=\"%zu\" failures=\"%zu\">\n"
        "  <testsuite name=\"sdetool\" tests=\"%zu\" failures=\"%zu\" errors=\"0\" skipped=\"%zu\" "
        "time=\"0\">\n",
        findings->count, failures, findings->count, failures, skipped);
    FOR_EACH(const struct finding, finding, findings)
        print_case(finding, output);
    fputs("  </testsuite>\n</testsuites>\n", output);
}
