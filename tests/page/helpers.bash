# For the tests of the HTML page, which need Node, its packages and Chromium.
# shellcheck shell=bash

# The makers of profiles look for their files in the test's own folder.
BATS_TEST_DIRNAME=$BATS_TEST_DIRNAME/../cli
# shellcheck source=tests/cli/made_up.bash
source "$BATS_TEST_DIRNAME/made_up.bash"

SCRIPTS=$BATS_FILE_TMPDIR/scripts

# Copies the scripts to where Node finds the packages, which are installed once for each lock file.
setup_file() {
	need_tools node npm
	(($(node -p 'parseInt(process.versions.node)') >= 20)) || cannot_run_here "it needs Node 20"
	local packages staging
	packages=${XDG_CACHE_HOME:-$HOME/.cache}/oplite/page-$(sha256sum <"$TESTS/page/package-lock.json" | cut -c -12)
	if [[ ! -d $packages ]]; then
		mkdir -p "${packages%/*}"
		staging=$(mktemp -d "$packages.XXXXXX")
		cp "$TESTS"/page/package{,-lock}.json "$staging"
		(cd "$staging" && timeout 300 npm ci --ignore-scripts --no-audit --no-fund)
		mv -T "$staging" "$packages" || rm -r "$staging"
	fi
	mkdir "$SCRIPTS"
	cp -r "$TESTS"/page/*.js{,on} "$TESTS/../report/page" "$SCRIPTS"
	ln -s "$packages/node_modules" "$SCRIPTS"
}

# drive SCRIPT [ARGUMENT]...: one of the scripts that start Chromium
drive() {
	local browser=${CHROMIUM:-$(command -v chromium-headless-shell || echo chromium)}
	need_tools "$browser"
	CHROMIUM=$(command -v "$browser") timeout 300 node "$SCRIPTS/$1" "${@:2}"
}

# visit SCENARIO [ARGUMENT]..., of scenarios.js, on page.html
visit() {
	drive scenarios.js page.html "$@"
}
