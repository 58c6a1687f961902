/* Unwind data for HotSpot's code, which need not keep a frame pointer. Only x86-64 gets any. */
#ifndef OPLITE_AGENT_FRAMES_H
#define OPLITE_AGENT_FRAMES_H

#include "agent/dump.h"

/* These fill code->unwinding, unless the code has a form that they do not know. */
void describe_method_frame(struct dumped_code *code);
void describe_stub_frame(struct dumped_code *code);

#endif
