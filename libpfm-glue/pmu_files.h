/* The "events" and "format" folders of a PMU in sysfs. Private to libpfm-glue. */
#ifndef OPLITE_GLUE_PMU_FILES_H
#define OPLITE_GLUE_PMU_FILES_H

#include "lib/base/file.h"
#include "libpfm-glue/pmu.h"

/* The sorted names in the folder; none if it is missing. */
struct error *pmu_files_list(const struct pmu_list *pmus, const struct pmu *pmu, const char *folder,
			     struct pool *strings, string_list *names);
/* The kernel's spelling of a name that is typed in any case, or NULL. */
const char *pmu_files_find(const struct pmu_list *pmus, const struct pmu *pmu, const char *folder,
			   struct pool *strings, const char *typed);
/* Empty if there is no such file. */
struct path pmu_files_read(const struct pmu_list *pmus, const struct pmu *pmu, const char *folder,
			   const char *name, const char *suffix);

#endif
