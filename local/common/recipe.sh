# shellcheck shell=bash
# Options and stages of a run.sh. Source this from the recipe's directory, with $invoked_from set.
#
# An option is a line `name=default  # HELP` of run.sh. If HELP starts with DIR or FILE, the value is a path.
# A stage is `if stage N "TITLE"; then`.

stage=0
stop_stage=99
nj=$(getconf _NPROCESSORS_ONLN)

option_lines() {
  echo 'stage=0  # N: start at this stage'
  echo 'stop_stage=99  # N: end after this stage'
  echo 'nj=  # N: parallel jobs, by default one for each core'
  grep -E '^[a-z_0-9]+=.*  # ' run.sh
}

show_help() {
  sed -n '2,/^set /s/^# \{0,1\}//p' run.sh
  printf '\nOptions:\n'
  option_lines | awk '{ name = $0; sub(/=.*/, "", name); gsub(/_/, "-", name); sub(/.*  # /, ""); print "  --" name, $0 }'
  printf '\nStages:\n'
  sed -n 's/^if .*stage \([0-9]*\) "\(.*\)"; then$/  \1  \2/p' run.sh
}

die() {
  echo "run.sh: $*" >&2
  exit 1
}

parse_options() {
  local name value line
  while (($#)); do
    case $1 in
      -h | --help) show_help && exit ;;
      --*=*) set -- "${1%%=*}" "${1#*=}" "${@:2}" ;;
    esac
    name=${1#--} && name=${name//-/_}
    [[ $1 == --* && $name =~ ^[a-z_0-9]+$ ]] || die "$1 is not an option. See --help."
    line=$(option_lines | grep "^$name=") || die "there is no option $1. See --help."
    (($# > 1)) || die "$1 needs a value."
    value=$2
    case ${line##*  # } in
      DIR* | FILE*)
        [[ $value == /* ]] || value=${invoked_from:?}/$value
        [[ -e $value ]] || die "$1 $2 does not exist."
        ;;
      N:*)
        [[ $value =~ ^[0-9]+$ ]] || die "$1 takes a whole number, not $value."
        value=$((10#$value))
        ;;
    esac
    printf -v "$name" %s "$value"
    shift 2
  done
  # shellcheck disable=SC2034  # run.sh uses them
  train=(--nj "$nj" --cmd "${train_cmd:?set it in cmd.sh}") decode=(--nj "$nj" --cmd "${decode_cmd:?set it in cmd.sh}")
  command -v steps-py >/dev/null || die "steps-py is not on PATH. Run make in the checkout, or see path.sh."
  value=$(steps-py doctor --cmd "$train_cmd" --cmd "$decode_cmd" 2>&1) || die "$value"
}

stage() {
  ((stage <= $1 && $1 <= stop_stage)) || return 1
  export STEPS_PY_STAGE="$1: $2"
  echo "$(date '+%F %T') stage $1: $2" >&2
}
