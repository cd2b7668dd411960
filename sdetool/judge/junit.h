/* Findings as JUnit XML. */
#pragma once

#include <stdio.h>

#include "util/list.h"

void junit_print(const struct list *findings, FILE *output);
