# perf's view of perf.data and ours of its import, in forms that can be compared line by line.
# shellcheck shell=bash

# perf_record PERF_ARGUMENT..., by the timer
perf_record() {
	bounded perf record --quiet -e cpu-clock -F 2000 "$@"
}

# Reads "COUNT NAME;NAME..." lines, and sums them after giving each function the name that we
# chose among its aliases. Code that has no name becomes "?", as does a PLT stub: perf names only some.
tally() {
	awk -F '[ ;]' '
		FILENAME == ARGV[1] { for (i = 1; i <= NF; i++) { sub(/@@?[A-Z].*/, "", $i); ours[$i] = $1 }; next }
		{
			key = ""
			for (i = 2; i <= NF; i++) {
				sub(/@@?[A-Z].*/, "", $i)
				name = $i ~ /^\[|^0x|\+0x|@plt$/ ? "?" : $i in ours ? ours[$i] : $i
				key = key (i > 2 ? ";" : "") name
			}
			sum[key] += $1
		}
		END { for (key in sum) print sum[key], key }
	' <(sql "SELECT name || ' ' || aliases FROM symbol WHERE aliases IS NOT NULL") - | sort -k 2
}

perf_counts() {
	bounded perf report --stdio --no-children -g none --no-demangle -F sample,symbol 2>/dev/null |
		awk '$1 ~ /^[0-9]+$/ { print $1, $3 }' | tally
}

# The views' names are demangled, and so can hold spaces.
NODES="nodes AS (SELECT stack.id AS node, stack.parent AS caller, image.name = '[truncated]' AS is_cut,
	coalesce(symbol.name, '[none]') AS name FROM stack JOIN frame ON frame.id = stack.frame
	JOIN image ON image.id = frame.image LEFT JOIN symbol ON symbol.id = frame.symbol)"

our_counts() {
	sql_rows "WITH $NODES SELECT count || ' ' || name FROM samples JOIN nodes ON node = stack" | tally
}

# Leaf first, up to the first caller that is in no code: perf goes on, and we stop.
perf_stacks() {
	bounded perf script --no-inline --no-demangle -F ip,sym,dso 2>/dev/null | awk -v RS= -F '\n' '{
		stack = ""
		for (i = 1; i <= NF; i++) {
			split($i, word, " ")
			if (i > 1 && word[3] == "([unknown])")
				break
			stack = stack (i > 1 ? ";" : "") word[2]
		}
		print 1, stack
	}' | tally
}

our_stacks() {
	sql_rows "WITH RECURSIVE $NODES, path(count, next, names) AS (
			SELECT count, stack, '' FROM samples
			UNION ALL
			SELECT count, caller, names || ';' || name
			FROM path JOIN nodes ON node = next AND NOT is_cut)
		SELECT count || ' ' || substr(names, 2) FROM path
		WHERE next IS NULL OR next IN (SELECT node FROM nodes WHERE is_cut)" | tally
}
