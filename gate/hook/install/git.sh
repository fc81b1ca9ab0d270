#!/bin/sh
# Has seconder inspect what is committed or pushed. To remove it: seconder uninstall git
seconder=@BINARY@
own=$0@OWN@

# The hook that was here before runs first. A shell script keeps its $0, by which some find their work.
run_own() {
	[ -x "$own" ] || return 0
	IFS= read -r line <"$own"
	[ -L "$own" ] || case "$line " in
	'#!'*[/\ ]sh\ * | '#!'*[/\ ][bd]ash\ *)
		${line#??} -c '. "$0@OWN@"' "$0" "$@"
		return
		;;
	esac
	"$own" "$@"
}

input=$([ $# = 0 ] || cat; echo .)
printf %s "${input%.}" | run_own "$@" || exit
if [ ! -x "$seconder" ]; then
	printf '%s\n' "seconder: $seconder is gone; run seconder install git --hook @HOOK@ again, or skip the hooks with --no-verify" >&2
	exit 1
fi
printf %s "${input%.}" | "$seconder" hook @HOOK@ -- "$@"
