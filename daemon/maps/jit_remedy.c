#include "daemon/maps/jit_remedy.h"

#include "lib/symbolize/runtimes.h"

const char *jit_remedy(const struct images *images, const struct process *process)
{
	vector_for_each(mapping, &process->maps) {
		if (mapping->label || !mapping->image)
			continue;
		const char *path = images_at(images, mapping->image)->source.path;
		/* Only Node.js is usually linked into its launcher. */
		enum runtime runtime = runtime_of_launcher(path) == RUNTIME_JAVASCRIPT
					       ? RUNTIME_JAVASCRIPT
					       : runtime_of_library(path);
		/* Python makes no code unless it is asked to, so under it the code is another
		 * JIT's. */
		if (runtime && runtime != RUNTIME_PYTHON)
			return runtime_remedy(runtime);
	}
	return "code made at run time has names only if its maker writes a perf map or a jitdump while "
	       "it is recorded, as with node --perf-prof";
}
