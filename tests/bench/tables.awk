# Lays out the lines that run's add_line wrote, as Markdown tables with missed targets in bold.

function with_commas(number,    text) {
	text = sprintf("%.0f", number)
	while (match(text, /[0-9][0-9][0-9][0-9]($|,)/))
		text = substr(text, 1, RSTART) "," substr(text, RSTART + 1)
	return text
}

# Two digits are all that a shared machine can repeat.
function rounded(number,    places, limit) {
	if (number >= 9.95 || number <= 0)
		return with_commas(number)
	for (limit = 9.95; number < limit; limit /= 10)
		places++
	return sprintf("%." places "f", number)
}

function with_unit(number, unit) {
	return rounded(number) (unit == "" || unit == "%" ? "" : " ") unit
}

function judged(text, is_missed) {
	return is_missed ? "**" text "**" : text
}

# A target that is a fraction has its ratios shown as fractions.
function ratio_cell(ratio, target,    parts) {
	if (split(target, parts, "/") == 2)
		return judged("1/" rounded(1 / ratio), ratio > parts[1] / parts[2])
	return judged(ratio >= 0.995 ? sprintf("%.2f", ratio) : rounded(ratio), target != "" && ratio > target + 0)
}

$1 == "ratio" {
	if (!($2 in targets))
		labels[++label_count] = $2
	if (!($3 in is_column))
		is_column[columns[++column_count] = $3] = 1
	targets[$2] = $4
	cells[$2, $3] = ratio_cell($5 / $6, $4)
}

$1 == "pair" {
	pairs = pairs sprintf("| %s | %s | %s | %s | %s |\n", $2, with_unit($5, $3), with_unit($6, $3),
		ratio_cell($5 / $6, $4), $4)
}

$1 == "own" {
	pairs = pairs sprintf("| %s | %s | | | %s |\n", $2, judged(with_unit($5, $3), $4 != "" && $5 > $4 + 0),
		$4 ($3 == "" || $3 == "%" ? "" : " ") $3)
}

$1 == "replay" {
	replays = replays sprintf("| %s | %s | %s | %s | %s | %s | %s | %s | %s |\n", $2,
		with_commas(sprintf("%.3g", $7)), judged(with_commas(sprintf("%.3g", $7 / $8)), $7 / $8 < $3),
		rounded($9 / $7 * 1e6), rounded($10 / $7 * 1e6), rounded($11 / $7 * 1e6),
		with_unit($4 * 1024 / 1e6, "MB"), with_unit($5 / 1e6, "MB"), with_unit($6, "s"))
}

END {
	if (label_count) {
		printf "\n| Cost, as a share of perf's |"
		for (column = 1; column <= column_count; column++) {
			printf " %s |", columns[column]
			rule = rule "--:|"
		}
		print " Target |\n|---|" rule "--:|"
		for (row = 1; row <= label_count; row++) {
			printf "| %s |", labels[row]
			for (column = 1; column <= column_count; column++)
				printf " %s |", cells[labels[row], columns[column]]
			print " " targets[labels[row]] " |"
		}
	}
	if (pairs)
		printf "\n| Cost | oplite | Peer | Ratio | Target |\n|---|--:|--:|--:|--:|\n%s", pairs
	if (replays) {
		print "\n| 256 CPUs | Samples | Samples a second | µs to drain | µs to count | µs to write | Memory | File | Report |"
		printf "|---|--:|--:|--:|--:|--:|--:|--:|--:|\n%s", replays
	}
}
