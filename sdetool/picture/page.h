/* What `report --html` writes: one page, of under 5 MB, that needs nothing else. */
#pragma once

#include <stdio.h>

#include "picture/course.h"

struct report_page {
    const char *title;
    const struct run *run; /* with the totals of the courses' stretch of time */
    const struct courses *courses;
    const struct list *findings;
    bool is_strict;
    bool is_window; /* so the tree and the profile, which are of a whole run, are left out */
    bool had_tree_or_profile;
};

void page_print(const struct report_page *page, FILE *output);
