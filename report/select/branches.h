/* Which of a profile's branch rows the filters let through. They look at the branch instruction. */
#ifndef OPLITE_REPORT_SELECT_BRANCHES_H
#define OPLITE_REPORT_SELECT_BRANCHES_H

#include "report/select/selector.h"

bool profile_has_branches(const struct profile *profile);
/* A filter of these options that branch rows cannot obey, or NULL. */
const char *filter_unfit_for_branches(const struct selection_options *options);
/* After selector_choose_rows. */
struct error *selector_add_branches(struct selector *selector);

#endif
