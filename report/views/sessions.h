/* opreport --sessions: the recordings of a session folder, newest first. */
#ifndef OPLITE_REPORT_SESSIONS_H
#define OPLITE_REPORT_SESSIONS_H

#include "report/common/query.h"

struct error *show_sessions(const struct query *query);

#endif
