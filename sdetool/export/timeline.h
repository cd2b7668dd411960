/* Goes through a recording once more, and tells an exporter of everything in order of time. */
#pragma once

#include "export/exporter.h"

void timeline_play(const struct exporter *exporter, struct trace *trace);
