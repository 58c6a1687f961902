/* A compiled method's name, source lines and inlined calls, from JVMTI. */
#ifndef OPLITE_AGENT_METHODS_H
#define OPLITE_AGENT_METHODS_H

#include <jvmti.h>

#include "agent/dump.h"

/* As in the JVM's own perf map: "int pkg.Class.method(int)". NULL if unknown; else free it. */
char *method_name(jvmtiEnv *jvmti, jmethodID method);
/* Fills code->lines and code->calls. `compile_info` is that of CompiledMethodLoad, or NULL. */
void describe_lines(jvmtiEnv *jvmti, const void *compile_info, struct dumped_code *code);

#endif
