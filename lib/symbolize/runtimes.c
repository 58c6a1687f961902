#include "lib/symbolize/runtimes.h"

#include <fnmatch.h>

#include "lib/symbols/jit/jit_files.h"
#include "lib/symbols/jit/jitdump_format.h"

/* Lists of shell patterns, and of prefixes, that end with NULL. */
#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

struct runtime_signs {
	const char *name, *remedy;
	const char *const *libraries, *const *launchers, *const *stubs; /* patterns */
	const char *const *symbols, *const *tasks[RUNTIME_TASKS];       /* prefixes */
};

static const struct runtime_signs signs[RUNTIMES] = {
	[RUNTIME_PYTHON] =
		{
			.name = "Python",
			.remedy =
				"Python 3.12 and later names its functions only if it is started with " OPERF
				" --jit",
			.libraries = WORDS("libpython[23]*.so*"),
			.launchers = WORDS("python", "python[23]*", "platform-python*"),
			.symbols = WORDS("Py", "_Py"),
			.tasks[TASK_COLLECTOR] = WORDS("gc_collect"),
		},
	[RUNTIME_JAVA] =
		{
			.name = "Java",
			.remedy =
				"the JVM names its code only under " OPERF
				" --jit; one that is running, is embedded, or gets -server from a script needs " OPERF
				" --jit --pid",
			.libraries = WORDS("libjvm.so", "libjli.so", "libjava.so", "libjimage.so",
					   "libjsvml.so", JVM_AGENT_FILE),
			.launchers = WORDS("java", "javac", "libnio.so", "libnet.so", "libzip.so",
					   "libverify.so", "libmanagement.so"),
			.stubs = WORDS("Interpreter", "StubRoutines*", "call_stub",
				       "I2C/C2I adapters*", "[iv]table stub", "* Runtime1 stub",
				       "ic_miss_stub", "wrong_method*_stub", "resolve_*_call",
				       "*_arraycopy", "_*_Java", "nmethod_entry_barrier"),
			.tasks[TASK_COMPILER] = WORDS("CompileBroker::"),
			.tasks[TASK_COLLECTOR] = WORDS(
				"ConcurrentGCThread::", "GangWorker::", "WorkerThread::", "VM_G1",
				"VM_GenCollect", "VM_ParallelGC", "VM_Serial", "VM_Shenandoah",
				"VM_Z"),
			.tasks[TASK_INTERPRETER] = WORDS("Interpreter"),
		},
	[RUNTIME_JAVASCRIPT] =
		{
			.name = "JavaScript",
			.remedy =
				"Node.js names its code only if it is started with " OPERF " --jit",
			.libraries = WORDS("libnode.so*", "libv8*.so*", "liboplite-node.so"),
			.launchers = WORDS("node", "nodejs", "node[0-9][0-9]", "node-[0-9]*"),
			.symbols = WORDS("_ZN2v8", "_ZN4node5Start", "Builtins_"),
			.stubs = WORDS("Builtin:*", "BytecodeHandler:*"),
			.tasks[TASK_COMPILER] = WORDS(
				"v8::internal::compiler::", "v8::internal::maglev::",
				"v8::internal::baseline::", "v8::internal::OptimizingCompile"),
			.tasks[TASK_COLLECTOR] =
				WORDS("v8::internal::Heap::CollectGarbage",
				      "v8::internal::Scavenger", "v8::internal::ConcurrentMarking",
				      "v8::internal::Sweeper", "v8::internal::ArrayBufferSweeper",
				      "v8::internal::PageEvacuationJob",
				      "v8::internal::PointersUpdatingJob"),
			.tasks[TASK_INTERPRETER] = WORDS("Builtins_InterpreterEntryTrampoline",
							 "Builtin:InterpreterEntryTrampoline"),
		},
	[RUNTIME_DOTNET] =
		{
			.name = ".NET",
			.remedy = ".NET names its code only if it is started with " OPERF " --jit",
			.libraries =
				WORDS("libcoreclr.so", "libclrjit.so", "libclrgc*.so",
				      "libhostfxr.so", "libhostpolicy.so", "libSystem.*Native*.so"),
			.launchers = WORDS("dotnet"),
			.stubs = WORDS("stub<*", "stub *<*"),
			.tasks[TASK_COMPILER] = WORDS("TieredCompilationManager::", "CILJit::"),
			.tasks[TASK_COLLECTOR] = WORDS("WKS::gc_heap::", "SVR::gc_heap::"),
		},
};

/* The recorder asks about every file of a process, so most are ruled out without fnmatch. */
static bool matches_any(const char *const *patterns, const char *name)
{
	for (; patterns && *patterns; patterns++) {
		if (!strncmp(*patterns, name, strcspn(*patterns, "*[")) &&
		    !fnmatch(*patterns, name, 0))
			return true;
	}
	return false;
}

/* NULL if the name has none of them. */
static const char *after_any(const char *const *prefixes, const char *name)
{
	for (; prefixes && *prefixes; prefixes++) {
		if (starts_with(name, *prefixes))
			return name + strlen(*prefixes);
	}
	return NULL;
}

const char *runtime_name(enum runtime runtime)
{
	return signs[runtime].name;
}

const char *runtime_remedy(enum runtime runtime)
{
	return signs[runtime].remedy;
}

enum runtime runtime_of_remedy(const char *remedy)
{
	enum runtime runtime = RUNTIMES - 1;
	while (runtime && strcmp(signs[runtime].remedy, remedy) != 0)
		runtime--;
	return runtime;
}

const char *runtime_task_name(enum runtime_task task)
{
	static const char *const names[RUNTIME_TASKS] = {[TASK_COMPILER] = "compiler",
							 [TASK_COLLECTOR] = "garbage collector",
							 [TASK_INTERPRETER] = "interpreter"};
	return names[task];
}

enum runtime_task runtime_task_of(enum runtime runtime, const char *name)
{
	enum runtime_task task = RUNTIME_TASKS - 1;
	while (task && !after_any(signs[runtime].tasks[task], name))
		task--;
	return task;
}

enum runtime runtime_of_library(const char *path)
{
	/* The C modules of the standard library, which other builds link into the interpreter. */
	if (strstr(path, "/lib-dynload/"))
		return RUNTIME_PYTHON;
	enum runtime runtime = RUNTIMES - 1;
	while (runtime && !matches_any(signs[runtime].libraries, base_name(path)))
		runtime--;
	return runtime;
}

enum runtime runtime_of_launcher(const char *path)
{
	enum runtime runtime = RUNTIMES - 1;
	while (runtime && !matches_any(signs[runtime].launchers, base_name(path)))
		runtime--;
	return runtime;
}

bool runtime_has_symbol(enum runtime runtime, const char *linker_name)
{
	return after_any(signs[runtime].symbols, linker_name);
}

bool is_support_library(const char *path)
{
	return matches_any(WORDS("libc.so*", "libc-[0-9]*", "libc.musl*", "ld-*.so*", "libm.so*",
				 "libm-[0-9]*", "libpthread[.-]*", "libdl[.-]*", "librt[.-]*",
				 "libstdc++.so*", "libgcc_s[.-]*", "libuv.so*", "libffi[.-]*",
				 "libjemalloc.so*", "libtcmalloc*", "libmimalloc*"),
			   base_name(path));
}

/* V8 writes "JS:*name file:1:2", with a mark for the tier. Before Node 20 the tag varied too. */
static bool add_javascript_name(const char *name, struct text *plain)
{
	if (after_any(WORDS("RegExp:", "RegExp.>", "RegExp.<"), name)) {
		text_add(plain, "%s", name);
		return true;
	}
	name = after_any(WORDS("JS:", "LazyCompile:", "Function:", "InterpretedFunction:",
			       "Script:", "Eval:"),
			 name);
	if (!name)
		return false;
	/* From Node 26, "o" marks code that is entered in the middle of a loop (OSR). */
	name += starts_with(name, "o*") || starts_with(name, "o+");
	name += strspn(name, "*~^+'");
	bool is_wasm = ends_with(name, "-liftoff") || ends_with(name, "-turbofan");
	text_add(plain, "JS:");
	text_add_bytes(plain, name, is_wasm ? (size_t)(strrchr(name, '-') - name) : strlen(name));
	return true;
}

/* Parameters with their full types can outgrow what the recorder keeps of a name. */
static bool is_cut_short(const char *name)
{
	return strlen(name) == MAX_JIT_NAME - 1;
}

/* "int32 [assembly] Space.Class::Method(int32)[Tier]" */
static bool add_dotnet_name(const char *name, struct text *plain)
{
	if (fnmatch(is_cut_short(name) ? "* \\[*\\] *" : "* \\[*\\] *::*(*)*", name, 0) ||
	    strstr(name, "::IL_STUB_") || matches_any(signs[RUNTIME_DOTNET].stubs, name))
		return false;
	const char *close = strrchr(name, ')'), *end = close ? close + 1 : "";
	text_add_bytes(plain, name, *end == '[' ? (size_t)(end - name) : strlen(name));
	return true;
}

/* "int pkg.Class.method(int)", apart from the adapters that Java's own stack traces leave out. */
static bool is_java_name(const char *name)
{
	const char *space = strchr(name, ' '), *parameters = strchr(name, '(');
	if (!space || !parameters || parameters < space ||
	    !(ends_with(name, ")") || is_cut_short(name)))
		return false;
	const char *method = space + 1;
	size_t length = (size_t)(parameters - method);
	return memchr(method, '.', length) && !memchr(method, ' ', length) &&
	       !memchr(method, ':', length) &&
	       !matches_any(WORDS("java.lang.invoke.LambdaForm$*", "java.lang.invoke.*$Holder.*",
				  "java.lang.invoke.MethodHandle.linkTo*",
				  "java.lang.invoke.MethodHandle.invokeBasic(*"),
			    method);
}

enum runtime runtime_of_function(const char *name, struct text *plain)
{
	if (add_javascript_name(name, plain))
		return RUNTIME_JAVASCRIPT;
	enum runtime runtime = starts_with(name, "py::") ? RUNTIME_PYTHON
			       : is_java_name(name)      ? RUNTIME_JAVA
							 : NO_RUNTIME;
	if (!runtime)
		return add_dotnet_name(name, plain) ? RUNTIME_DOTNET : NO_RUNTIME;
	text_add(plain, "%s", name);
	return runtime;
}

enum runtime runtime_of_stub(const char *name)
{
	enum runtime runtime = RUNTIMES - 1;
	while (runtime && !matches_any(signs[runtime].stubs, name))
		runtime--;
	return runtime;
}
