/* Says which runtime hides its program's functions, and how to record them. */
#ifndef OPLITE_REPORT_COMMON_RUNTIME_WARNINGS_H
#define OPLITE_REPORT_COMMON_RUNTIME_WARNINGS_H

#include "lib/base/message.h"
#include "lib/base/text.h"
#include "report/select/selection.h"

/* A group's share of the selection, in percent. */
typedef double group_share(const struct selection *selection, const struct sample_group *group,
			   uint64_t samples);

/* Why the runtime of this file or memory gave no names; empty if it is no runtime's. */
struct message runtime_image_remedy(const struct profile *profile, const struct image *image);

/* `remarks` is as in cli_remark. */
struct error *warn_of_runtimes(const struct selection *selection, group_share *share_of,
			       uint64_t samples, struct text *remarks);
/* For a selection with an unnamed_language. */
void warn_of_language(const struct selection *selection, group_share *share_of, uint64_t samples,
		      struct text *remarks);

#endif
