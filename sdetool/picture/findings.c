/* The gates, and the events of the baseline, with the worst first. */
#include "judge/finding.h"
#include "picture/markup.h"
#include "picture/sections.h"

static void
print_row(const struct finding *finding, FILE *output)
{
    static const char *const starts[] = {
        [PASSED] = "<tr><td><b class=\"tag passed\">passed</b>",
        [SKIPPED] = "<tr><td><b class=tag>skipped</b>",
        [DOUBTED] = "<tr><td><b class=\"tag doubt\">holds so far</b>",
        [FAILED] = "<tr><td><b class=\"tag failed\">failed</b>",
    };

    fprintf(output, "%s<td><small>%s</small> ", starts[finding->outcome],
            strcmp(finding->suite, "gates") ? finding->suite : "gate");
    markup_text(output, "<code>", finding->name, SENTENCE_WIDTH, "</code>");
    markup_text(output, "<td>", finding->message, SENTENCE_WIDTH, "\n");
}

void
section_findings(const struct list *findings, FILE *output)
{
    enum {
        MOST_PASSED_IN_VIEW = 10
    };
    long start = ftell(output);
    size_t shown = 0, passed = 0;

    if (!findings->count)
        return;
    FOR_EACH(const struct finding, finding, findings)
        passed += finding->outcome == PASSED;
    fputs("<section id=checks><h2>Checks</h2>\n<table class=findings>\n", output);
    for (int outcome = FAILED; outcome >= PASSED; outcome--) {
        if (outcome == PASSED && passed > MOST_PASSED_IN_VIEW)
            fprintf(output,
                    "</table><details><summary>%zu passed</summary><table class=findings>\n",
                    passed);
        FOR_EACH(const struct finding, finding, findings) {
            if ((int)finding->outcome != outcome || markup_exceeds(output, start, FINDINGS_BYTES))
                continue;
            print_row(finding, output);
            shown++;
        }
    }
    fputs(passed > MOST_PASSED_IN_VIEW ? "</table></details>\n" : "</table>\n", output);
    if (shown < findings->count)
        fprintf(output,
                "<p class=limit>Left out: %zu of %zu checks, none worse than those shown. "
                "<code>--junit</code> has them all.</p>\n",
                findings->count - shown, findings->count);
    fputs("</section>\n", output);
}
