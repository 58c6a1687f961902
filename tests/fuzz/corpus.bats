#!/usr/bin/env bats
# Replays each fuzz target's corpus.

load ../lib/common

@test "every fuzz target takes its whole corpus" {
	local corpus inputs
	for corpus in "$TESTS"/fuzz/corpus/*; do
		inputs=("$corpus"/*)
		run -0 "fuzz-${corpus##*/}" "${inputs[@]}"
		assert_contains "$output" "replayed ${#inputs[@]} inputs"
	done
}
