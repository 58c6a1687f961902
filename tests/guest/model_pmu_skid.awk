# Reads `perf script -D` of model_pmu_small_calls, and prints the percentages that skid_of in
# model_rules.bats describes. The variable "symbols" holds the output of nm -n. The program is small
# enough for the last three hexadecimal digits of an address to identify its function.
function function_at(address,    i, found) {
	for (i = 1; i <= count && start[i] <= substr(address, length(address) - 2); i++)
		found = name[i]
	return found
}

BEGIN {
	words = split(symbols, word, /[ \n]+/)
	for (i = 2; i < words; i++) {
		if (word[i] ~ /^[Tt]$/) {
			start[++count] = substr(word[i - 1], 14) ""
			name[count] = word[i + 1]
		}
	}
}

/PERF_RECORD_SAMPLE/ {
	is_exact = /\(IP, 0x4002\)/
	ip = $(NF - 4)
	head = ""
}

/^\.\.\.\.\. +1: / { head = $3 }

/^\.\.\.\. SP / { sp = $3 }

# The program's own addresses start with 0x55 or 0x56.
/^\.\.\.\. IP / && ip ~ /^0x5[56]/ && function_at(ip) ~ /^(leaf|caller)_/ {
	total++
	exact += is_exact
	apart += function_at(ip) != function_at(head)
	same_ip += substr($3, length($3) - 11) == substr(ip, 3)
	seen[ip, sp]++
	if (seen[ip, sp] > most[ip])
		most[ip] = seen[ip, sp]
}

# An instruction of this program always runs with the same SP.
END {
	for (ip in most)
		own_sp += most[ip]
	if (total < 200)
		exit 1
	printf "%d %d %d %d\n", 100 * exact / total, 100 * apart / total, 100 * same_ip / total,
		100 * own_sp / total
}
