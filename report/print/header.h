/* What a text report says of its columns: OProfile's header, and their titles. */
#ifndef OPLITE_REPORT_PRINT_HEADER_H
#define OPLITE_REPORT_PRINT_HEADER_H

#include "lib/base/file.h"
#include "report/common/columns.h"

void print_header_with_scope(const struct report *report, const struct text *scope);

/* With the scope of its own selection. */
static inline void print_header(const struct report *report)
{
	print_header_with_scope(report, NULL);
}

struct path column_title(const struct selection *selection, const struct report_column *column);

#endif
