# SPDX-License-Identifier: GPL-2.0-only
# Bash completion for callchain-fix.

_callchain_fix() {
	local word words="check survey status --help --version"

	for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
		case $word in
		check) words="--json --list --verbose $("$1" check --list 2>/dev/null)" ;;
		survey) words="--seconds --frequency --pid --json" ;;
		status) words="--json --prometheus" ;;
		esac
	done
	mapfile -t COMPREPLY < <(compgen -W "$words" -- "$2" | sort -u)
}

complete -F _callchain_fix callchain-fix
