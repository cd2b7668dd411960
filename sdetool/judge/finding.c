#include "judge/finding.h"

#include <stdlib.h>
#include <string.h>

#include "util/memory.h"

void
findings_add(struct list *findings, const char *suite, const char *name, enum outcome outcome,
             char *message)
{
    struct finding *finding = new_zeroed(1, sizeof *finding);

    *finding = (struct finding){suite, must(strdup(name)), outcome, message};
    list_add(findings, finding);
}

void
finding_free(void *item)
{
    free(((struct finding *)item)->name);
    free(((struct finding *)item)->message);
    free(item);
}
