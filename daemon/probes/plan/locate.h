/* Finds the images that a target loads, and those that a pattern names. */
#ifndef OPLITE_DAEMON_PROBES_PLAN_LOCATE_H
#define OPLITE_DAEMON_PROBES_PLAN_LOCATE_H

#include "daemon/probes/plan/scope.h"

/* Adds a command's program and libraries, or what the processes have mapped. */
struct error *locate_target(struct scope *scope);
/* Gives at least one image, or an error. */
struct error *locate_images(struct scope *scope, const struct pattern *pattern, image_list *images);
/* Where else a name with no image may be: in a program that the command's words name, as after
 * taskset or env, or, if whole CPUs are watched, in the kernel. */
struct error *locate_further_images(struct scope *scope, image_list *images);

#endif
