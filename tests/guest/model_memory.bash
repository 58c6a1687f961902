# The scenarios of model_counters.bats for operf --memory, and what their tests share.
# shellcheck shell=bash disable=SC2154

scenario_skylake_memory() {
	local period=701
	guest_load_model
	capture levels operf --db levels.db --no-lines --memory=loads,period=$period accesses levels 250
	guest_perf_record perf -d -W -c $period -e cpu/mem-loads,ldlat=30/pp accesses levels 250
	capture default operf --db default.db --no-lines -g --memory accesses levels 250
	# An earlier copy may have the module at another address.
	copy_kallsyms
	capture kernel operf --db kernel.db --no-lines --system-wide --memory=loads,period=$period \
		dd if=/dev/zero of=/dev/null bs=64k count=2000
	mount --bind /run/short_kallsyms /proc/kallsyms
	guest_load_model broken=precise
	capture silent operf --db silent.db --memory true
	guest_load_model
}

scenario_zen_memory() {
	guest_load_model
	capture levels operf --db levels.db --no-lines --memory=period=16016 accesses levels 250
	guest_perf_record perf -d -W -c 16016 -e ibs_op/cnt_ctl=1/ accesses levels 250
}

scenario_apple_memory() {
	capture refused operf --db refused.db --memory true
}

scenario_hybrid_memory() {
	guest_load_model
	capture sharing operf --db sharing.db --no-lines --memory -F 4000 accesses sharing 100
}

# by_labels KEYS [SPECIFICATION]...: the table t of csv_query
by_labels() {
	opreport --db "$DB" --format=csv --by="$1" "${@:2}" 2>/dev/null
}

# assert_three_two_one LEAST_LOADS. The bounds are five standard deviations either way.
assert_three_two_one() {
	local rows all
	rows=$(by_labels data,level access:load 'data:from_*')
	assert_equal "$(csv_query "$rows" 'SELECT data, level FROM t ORDER BY 1' | xargs)" \
		'from_l1|L1 from_l2|L2 from_ram|RAM'
	all=$(csv_query "$rows" 'SELECT sum(samples) FROM t')
	assert_between "$all" "$1" 1e6
	local level share
	for level in L1:1/2 L2:1/3 RAM:1/6; do
		share=${level#*:}
		assert_near "$(csv_query "$rows" "SELECT samples FROM t WHERE level = '${level%:*}'")" \
			"$all * $share" "5 * sqrt($all * $share * (1 - $share))"
	done
	# The model adds from 0 to 8 cycles.
	assert_near "$(csv_query "$rows" "SELECT mean_latency FROM t WHERE level = 'L2'")" 44 1.5
	assert_near "$(csv_query "$rows" "SELECT mean_latency FROM t WHERE level = 'RAM'")" 254 1.5
}

# assert_levels_equal_perfs: imports perf.data, and compares each level's loads and latency
assert_levels_equal_perfs() {
	DB=$BATS_TEST_TMPDIR/perf.db
	opimport --quiet --db "$DB" perf.data
	assert_equal "$(csv_query "$(by_labels level access:load)" \
		'SELECT level, samples, weight FROM t ORDER BY 1')" \
		"$(perf_script perf -F data_src,weight | awk -F '|' '$2 == "OP LOAD" {
			level = $3 ~ /RAM/ ? "RAM" : substr($3, 5, 2)
			words = split($NF, word, " ")
			loads[level]++
			latency[level] += word[words]
		} END { for (level in loads) print level "|" loads[level] "|" latency[level] }' | sort)"
}

# share_of_ram: per thousand of the loads that left L1
share_of_ram() {
	csv_query "$(by_labels level access:load)" "SELECT 1000 * total(samples) FILTER
		(WHERE level = 'RAM') / total(samples) FROM t WHERE level != 'L1'"
}
