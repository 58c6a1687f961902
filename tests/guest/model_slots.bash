# The scenarios and checks of model_counters.bats that are about the top-down split.
# shellcheck shell=bash disable=SC2154

# The model's Zen has Zen 4's slot events, which oplite chooses by the CPU's number.
guest_pose_as_zen4() {
	sed 's/^cpu family.*/cpu family : 25/; s/^model\t.*/model : 17/' /proc/cpuinfo >/run/cpuinfo
	mount --bind /run/cpuinfo /proc/cpuinfo
}

guest_set_mix() {
	echo "$1" >/sys/module/model_pmu/parameters/slot_mix
}

# guest_split [COMMAND THAT RUNS IT]...: the functions are shorter than the sampling period.
guest_split() {
	guest_set_mix 1
	capture count "$@" ocount --topdown --format=csv -f count.csv counted_loop 10000000
	capture sampled "$@" operf --db sampled.db --no-lines --topdown -F 4000 \
		sh -c 'slot_mixes 2400 20000; true'
	guest_set_mix 0
}

scenario_skylake_split() {
	guest_load_model watchdog=1
	guest_split
	guest_load_model
}

scenario_zen_split() {
	capture zen2 ocount --topdown true
	guest_pose_as_zen4
	guest_load_model watchdog=1
	guest_split
	guest_load_model
	umount /proc/cpuinfo
}

scenario_hybrid_split() {
	guest_split taskset 2
	guest_set_mix 2
	capture big taskset 1 ocount --topdown --format=csv -f big.csv counted_loop 1000000
	guest_set_mix 0
}

# On both kernels, which differ in whether a task's samples can read its group.
scenario_every_slots() {
	grep -q model_pmu_default=spr /proc/cmdline || return 0
	guest_split
	capture task operf --db task.db --no-lines --topdown=read -F 4000 sh -c 'slot_mixes 3 3000000; true'
	capture whole operf --db whole.db --no-lines -s --topdown=read -F 4000 slot_mixes 3 3000000
	capture unsampled operf -e '{slots,topdown-retiring}' true
	guest_set_mix 0
}

# assert_shares CSV CONDITION TOLERANCE RETIRING BAD FRONTEND BACKEND, in a report
assert_shares() {
	local share expected=("${@:4}")
	for share in retiring bad_speculation frontend_bound backend_bound; do
		assert_near "$(csv_query "$1" "SELECT $share FROM t WHERE $2")" "${expected[0]}" "$3"
		expected=("${expected[@]:1}")
	done
}

# figure NAME FIGURE, from ocount's CSV
figure() {
	csv_query "$(<"$1.csv")" "SELECT value FROM t WHERE name = '$2'"
}

# A share that is the rest of three others has a standard deviation of 2.7 points here.
assert_split_is_found() {
	recall_success count
	assert_near "$(figure count retiring)" 60 0.5
	assert_near "$(figure count bad_speculation)" 10 0.5
	assert_near "$(figure count frontend_bound)" 20 0.5
	assert_near "$(figure count backend_bound)" 10 0.5
	recall_success sampled
	local rows
	rows=$(opreport --db "$DB" -l --format=csv)
	assert_shares "$rows" "symbol = 'retires'" 15 60 10 20 10
	assert_shares "$rows" "symbol = 'stalls'" 15 10 5 15 70
	assert_equal "$(csv_query "$rows" "SELECT count(*), retiring FROM t WHERE symbol = 'glimpse'")" '1|'
}

assert_read_split() {
	recall_success "$1"
	local rows
	rows=$(opreport --db "$DB" -l --format=csv)
	assert_shares "$rows" "symbol = 'retires'" 2 60 10 20 10
	assert_shares "$rows" "symbol = 'stalls'" 2 10 5 15 70
}

scenario_spr_peer() {
	local slots='{slots,topdown-retiring,topdown-be-bound}:u' group='{cycles,instructions,branches}:Su'
	capture summary ocount --summary --topdown --format=csv -f summary.csv counted_loop 20000000
	guest_perf_stat summary -e cycles,instructions,branches,branch-misses counted_loop 20000000
	guest_perf_stat slots -e "$slots" counted_loop 20000000
	capture ours operf --db ours.db --no-lines -F 2000 -e "$group" counted_loop 20000000
	guest_perf_record group -F 2000 -e "$group" counted_loop 20000000
}
