/* The report of ocount's --summary, --topdown, --metric and --repeat. */
#ifndef OPLITE_DAEMON_COUNT_FIGURE_OUTPUT_H
#define OPLITE_DAEMON_COUNT_FIGURE_OUTPUT_H

#include "daemon/count/count_output.h"
#include "daemon/count/figures.h"

/* As text, the events behind the top-down split are left out unless `shows_all` is set. */
void figure_output_report(struct count_output *output, const struct figures *figures,
			  bool shows_all);

#endif
