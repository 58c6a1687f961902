/* ophelp's list of events, as text in OProfile's layout or as its XML. */
#ifndef OPLITE_DAEMON_HELP_LISTING_H
#define OPLITE_DAEMON_HELP_LISTING_H

#include <stdbool.h>

#include "lib/base/error.h"

struct listing_options {
	const char *search; /* NULL for all */
	bool with_tracepoints, as_xml;
	bool for_this_machine; /* so each event is tried */
};

struct error *list_events(const struct listing_options *options, FILE *out);

#endif
