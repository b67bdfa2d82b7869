# shellcheck shell=bash
# Completion for gridrun and gridrun-nightly. It reads their --help, so it cannot fall behind.

_gridrun_offer() { mapfile -t COMPREPLY < <(compgen "$@"); }

# Completes the word $2 as what the help calls $1.
_gridrun_value() {
  case $1 in
    D) _gridrun_offer -W 'auto cpu gpu all' -- "$2" ;;
    DIR | RUN | RUN... | BASELINE) _gridrun_offer -d -- "$2" ;;
    FILE | PATH) _gridrun_offer -f -- "$2" ;;
  esac
}

# Completes the word $2, which follows $3, from the help text $1.
_gridrun_argument() {
  local help=$1 word=$2 previous=$3 line options=(--help)
  local option='^  (--[a-z-]+)( ([^ ]+))?  ' usage='usage: gridrun( [a-z]+|-nightly) ([A-Z.]+)'
  while IFS= read -r line; do
    [[ $line =~ $option && ${BASH_REMATCH[1]} != --help ]] || continue
    options+=("${BASH_REMATCH[1]}")
    if [[ ${BASH_REMATCH[1]} == "$previous" && -n ${BASH_REMATCH[3]} ]]; then
      _gridrun_value "${BASH_REMATCH[3]}" "$word"
      return
    fi
  done <<<"$help"
  if [[ $word != -* && $help =~ $usage ]]; then
    _gridrun_value "${BASH_REMATCH[2]}" "$word"
  else
    _gridrun_offer -W "${options[*]}" -- "$word"
  fi
}

_gridrun() {
  local program=${1/#\~\//$HOME/} word=$2 previous=$3 before commands
  COMPREPLY=()
  # Bash splits --out=DIR into three words.
  if [[ $previous == = ]]; then previous=${COMP_WORDS[COMP_CWORD - 2]}; fi
  for before in "${COMP_WORDS[@]:0:COMP_CWORD}"; do
    [[ $before != -- ]] || return 0 # the rest is sbatch's
  done
  if [[ $program == *-nightly ]]; then
    _gridrun_argument "$("$program" --help 2>/dev/null)" "$word" "$previous"
  elif ((COMP_CWORD > 1)); then
    _gridrun_argument "$("$program" "${COMP_WORDS[1]}" --help 2>/dev/null)" "$word" "$previous"
  else
    commands=$("$program" --help 2>/dev/null | sed -n 's/^  \([a-z]\+\) .*/\1/p')
    _gridrun_offer -W "$commands --help --version" -- "$word"
  fi
}

complete -o filenames -F _gridrun gridrun gridrun-nightly
