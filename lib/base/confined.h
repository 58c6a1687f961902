/*
 * Paths inside a folder that a stranger may have made. They are read as if the folder were /, so
 * neither ".." nor a symbolic link leads out of it.
 */
#ifndef OPLITE_BASE_CONFINED_H
#define OPLITE_BASE_CONFINED_H

#include "lib/base/file.h"

/*
 * The root, then the path with no link, "." or ".." left in it. It need not exist. Empty, with
 * errno set, if it is too long or its links go round in a circle.
 */
struct path confined_path(const char *root, const char *path);
/* As open_regular. A link that appears while this runs is refused, and not followed. */
int confined_open(const char *root, const char *path);
/* The same for a folder, as an O_PATH descriptor. */
int confined_open_folder(const char *root, const char *path);
/* Creates a folder to write under, and those above it. Refuses / itself. */
struct error *confined_make_root(const char *root);
/* Creates and opens the folder of a file whose path has no "..". A link on the way is an error. */
struct error *confined_make_parent(const char *root, const char *path, int *parent);
/* What follows the root in a path that starts with it, or NULL. */
const char *path_below(const char *root, const char *path);

#endif
