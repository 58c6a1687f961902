#!/usr/bin/env bats
# What --deepest-stack refuses before it touches the kernel. tests/guest/x86_ftrace.bats runs it.

# shellcheck source=tests/cli/helpers.bash
source "$BATS_TEST_DIRNAME/helpers.bash"

# With no target, optime would stop before recording even if these checks were gone.
@test "--deepest-stack takes no option about calls, and no choice of CPUs" {
	local option
	for option in --syscalls --count-only --function=main --callers --stacks --stack-size=8K; do
		run -1 optime --deepest-stack "$option"
		assert_contains "$output" "takes no option about calls"
	done
	run -1 optime --deepest-stack --cpu 0
	assert_contains "$output" "sees every task and CPU"
}
