#include "daemon/maps/jit_remedy.h"

#include <fnmatch.h>

#define NODE_REMEDY "Node.js names its code only if it is started with " OPERF " --jit"

static const struct runtime {
	const char *file, *remedy;
} runtimes[] = {
	{"libjvm.so", "the JVM names its code only under " OPERF " --jit; one that is running, is "
		      "embedded, or gets -server from a script needs " OPERF " --jit --pid"},
	{"libcoreclr.so", ".NET names its code only if it is started with " OPERF " --jit"},
	{"node", NODE_REMEDY},
	{"nodejs", NODE_REMEDY},
	{"libnode.so*", NODE_REMEDY},
};

const char *jit_remedy(const struct images *images, const struct process *process)
{
	vector_for_each(mapping, &process->maps) {
		if (mapping->label || !mapping->image)
			continue;
		const char *name = base_name(images_at(images, mapping->image)->source.path);
		for (size_t i = 0; i < ARRAY_LENGTH(runtimes); i++) {
			if (!fnmatch(runtimes[i].file, name, 0))
				return runtimes[i].remedy;
		}
	}
	return "code made at run time has names only if its maker writes a perf map or a jitdump while "
	       "it is recorded, as with node --perf-prof";
}
