#!/usr/bin/env bats
# The README and the manual hang together.
# shellcheck source-path=SCRIPTDIR

source "$BATS_TEST_DIRNAME/helpers.bash"

# The anchors that a page's headings get.
anchors_of() {
	sed -n 's/^#\+ //p' "$1" | tr 'A-Z ' 'a-z-' | tr -cd 'a-z0-9_\n-'
}

@test "each link leads to a file and a heading that exist" {
	local page link file links=0
	for page in "$TESTS"/../{README.md,CHANGELOG.md,doc/*.md}; do
		while read -r link; do
			file=${page%/*}/${link%%#*}
			[[ $link != '#'* ]] || file=$page
			[[ -f $file ]] || fail "$page: there is no $link"
			[[ $link != *'#'* ]] || grep -qxF -- "${link#*#}" <<<"$(anchors_of "$file")" ||
				fail "$page: there is no heading $link"
			links=$((links + 1))
		done < <(grep -oP '\]\(\K[^):]+(?=\))' "$page")
	done
	((links > 0))
}

@test "the README's table has every page" {
	local page
	for page in "$TESTS"/../doc/*.md; do
		grep -q "^| \[.*\](doc/${page##*/}) |" "$TESTS/../README.md" || fail "it lacks ${page##*/}"
	done
}
