# Reads stacks and inlined calls from a database. Source common.bash first.
# shellcheck shell=bash

# with_paths CONDITION QUERY: the query can use paths(path, count, weight), of the samples that
# meet the condition. A path has the root first. It names the functions of the program and of
# modules, and has one <image> for each run of frames in anything else.
with_paths() {
	sql "WITH RECURSIVE
		named(stack, caller, image, label) AS MATERIALIZED (
			SELECT stack, caller, image, CASE
				WHEN image = '[truncated]' THEN image
				WHEN image IN (SELECT name FROM image WHERE kind = 'kernel')
					THEN '<kernel>'
				WHEN image = '[vdso]' THEN '<vdso>'
				WHEN image GLOB 'libc.so*' THEN '<libc>'
				WHEN image IN (SELECT name FROM app) OR image IN (
					SELECT name FROM image WHERE kind = 'module') THEN symbol
				ELSE '<' || image || '>' END
			FROM stacks),
		walk(next, last, path, count, weight) AS (
			SELECT stack, '', '', sum(count), sum(weight) FROM samples WHERE $1 GROUP BY 1
			UNION ALL
			SELECT caller, label,
				iif(label = last AND label GLOB '<*', path, ';' || label || path),
				count, weight
			FROM walk JOIN named ON stack = next),
		paths(path, count, weight) AS (
			SELECT substr(path, 2), sum(count), sum(weight) FROM walk WHERE next IS NULL
			GROUP BY 1)
		$2"
}

# paths CONDITION: the distinct ones, in order
paths() {
	with_paths "$1" "SELECT path FROM paths ORDER BY path"
}

# assert_paths CONDITION PATH...: the samples that meet it have all of these, and no other
assert_paths() {
	assert_equal "$(paths "$1")" "$(printf '%s\n' "${@:2}" | sort)"
}

# assert_paths_match CONDITION REGEX: there are some, and each matches as a whole
assert_paths_match() {
	local all
	all=$(paths "$1")
	[[ -n $all ]] || fail "no sample has $1" || return
	assert_equal "$(grep -Evx -- "$2" <<<"$all")" ""
}

# For the workload `calls`.
# shellcheck disable=SC2034
MAIN='_start;<libc>;main'

# assert_scene NAME PATH: the one way by which that scene of `calls` reaches burn
assert_scene() {
	assert_paths "comm = '$1' AND symbol = 'burn'" "$2;burn"
}

# repeated COUNT TEXT
repeated() {
	printf "%.0s$2" $(seq "$1")
}

# cuts CAUSE: how many stacks were cut for a reason that matches this pattern
cuts() {
	sql "SELECT coalesce(sum(count), 0) FROM losses WHERE cause GLOB 'stack $1'"
}

# count_paths PATTERN [CONDITION]
count_paths() {
	with_paths "${2:-1}" "SELECT coalesce(sum(count), 0) FROM paths WHERE path GLOB '$1'"
}

# assert_cut CAUSE CONDITION: the samples that meet it are counted under that cause, and the losses
# agree with the marked stacks
assert_cut() {
	assert_between "$(cuts "$1")" "$(count_where "$2")" "$(count_where 1)" || return
	assert_equal "$(cuts '*')" "$(count_paths '[[]truncated]*')"
}

# inline_chains CONDITION: a line "SECTION|ADDRESS|CHAIN" for each frame that meets it. The chain
# is "inner file:line;outer file:line;...;file:line", the last being a place in the frame's symbol.
inline_chains() {
	sql_rows "WITH RECURSIVE chain(frame, next, file, line, text) AS (
			SELECT frame.id, inlining, frame.file, frame.line, ''
			FROM frame JOIN image ON image.id = frame.image
				LEFT JOIN symbol ON symbol.id = frame.symbol
			WHERE $1
			UNION ALL
			SELECT frame, parent, inlining.file, inlining.line,
				text || name || ' ' || coalesce(path, '??') || ':' || chain.line || ';'
			FROM chain JOIN inlining ON inlining.id = next
				LEFT JOIN source_file ON source_file.id = chain.file)
		SELECT section, printf('0x%x', base + address),
			text || coalesce(source_file.path, '??') || ':' || chain.line
		FROM chain JOIN frame ON frame.id = chain.frame JOIN image ON image.id = frame.image
			LEFT JOIN source_file ON source_file.id = chain.file
		WHERE next IS NULL ORDER BY 1, 2" | without_folders
}

without_folders() {
	sed -E 's,[^ ;|]*/,,g'
}

# assert_chains_agree CONDITION ADDR2LINE_COMMAND...: on each frame that meets it
assert_chains_agree() {
	local ours theirs
	ours=$(inline_chains "$1" | cut -d'|' -f2-)
	[[ -n $ours ]] || fail "no frame has $1" || return
	theirs=$(cut -d'|' -f1 <<<"$ours" | "${@:2}" -a -f -i | awk '
		function finish() { if (address) print address "|" chain place }
		/^0x/ { finish(); address = $1; sub(/^0x0*/, "0x", address)
			if (address == "0x") address = "0x0"
			chain = place = ""; row = 0; next }
		row++ % 2 == 0 { if (place) chain = chain name " " place ";"; name = $1; next }
		{ split($1, part, ":"); place = part[1] ":" part[2] + 0 }
		END { finish() }' | without_folders)
	diff <(echo "$ours") <(echo "$theirs")
}
