# shellcheck shell=bash
# The options, the stages and the --help of a run.sh. Source this file from the recipe's directory.
#
# An option is a line `name=default  # KIND: HELP` of run.sh. The values of these kinds are checked: DIR and FILE
# (a path that exists), N (a whole number), BOOL (true or false) and SIZE (laptop or paper).
# A stage is a line `if stage N "TITLE"; then`.

stage=0
stop_stage=99
# shellcheck disable=SC2034  # for run.sh
nj=$(getconf _NPROCESSORS_ONLN)

die() {
  echo "run.sh: $*" >&2
  exit 1
}

option_lines() {
  echo 'stage=0  # N: start at this stage'
  echo 'stop_stage=99  # N: end after this stage'
  echo 'nj=  # N: parallel jobs, by default one for each core'
  grep -E '^[a-z_0-9]+=.*  # [A-Z]+: ' run.sh
}

stage_lines() {
  sed -n 's/^if .*stage \([0-9]*\) "\(.*\)"; then$/  \1  \2/p' run.sh
}

show_help() {
  local line name
  sed -n '2,/^set /s/^# \{0,1\}//p' run.sh
  printf '\nOptions:\n'
  option_lines | while read -r line; do
    name=${line%%=*}
    echo "  --${name//_/-} ${line##*  # }"
  done
  printf '\nStages:\n'
  stage_lines
}

# checked_value OPTION KIND VALUE BASE_DIR: print the value as run.sh should see it, or refuse it.
checked_value() {
  local option=$1 kind=$2 value=$3 base_dir=$4
  case $kind in
    DIR | FILE)
      [[ -n $value ]] || die "$option needs a path."
      [[ $value == /* ]] || value=$base_dir/$value
      [[ -e $value ]] || die "$option $3 does not exist."
      ;;
    N)
      [[ $value =~ ^[0-9]+$ ]] || die "$option takes a whole number, not $3."
      value=$((10#$value)) # a leading zero would make it octal
      ;;
    BOOL)
      value=${value,,}
      [[ $value == true || $value == false ]] || die "$option takes true or false, not $3."
      ;;
    SIZE)
      value=${value,,}
      [[ $value == laptop || $value == paper ]] || die "$option takes laptop or paper, not $3."
      ;;
  esac
  printf %s "$value"
}

# parse_options BASE_DIR ARGUMENT...: set the variable of each option given. Relative paths start at BASE_DIR.
parse_options() {
  local base_dir=$1 name line help value
  shift
  while (($#)); do
    case $1 in
      -h | --help) show_help && exit ;;
      --*=*) set -- "${1%%=*}" "${1#*=}" "${@:2}" ;;
    esac
    [[ $1 =~ ^--[-a-z_0-9]+$ ]] || die "$1 is not an option. See --help."
    name=${1#--}
    name=${name//-/_}
    line=$(option_lines | grep "^$name=") || die "there is no option $1. See --help."
    (($# > 1)) || die "$1 needs a value."
    help=${line##*  # }
    value=$(checked_value "$1" "${help%%:*}" "$2" "$base_dir") || exit
    printf -v "$name" %s "$value"
    shift 2
  done
  require_a_stage "$stage" "$stop_stage"
}

# require_a_stage FIRST LAST
require_a_stage() {
  local number
  while read -r number _; do
    if (($1 <= number && number <= $2)); then return; fi
  done < <(stage_lines)
  die "there is no stage from --stage $1 to --stop-stage $2. See --help."
}

# check_setup TRAIN_CMD DECODE_CMD: stop before any work if Kaldi or a scheduler is missing.
check_setup() {
  local findings
  command -v steps-py >/dev/null || die "steps-py is not on PATH. Run make in the checkout, or see path.sh."
  findings=$(steps-py doctor --cmd "$1" --cmd "$2" 2>&1) || die "$findings"
}

# stage NUMBER TITLE: succeed, and announce the stage, if it lies between --stage and --stop-stage.
stage() {
  ((stage <= $1 && $1 <= stop_stage)) || return 1
  export STEPS_PY_STAGE="$1: $2" # for the report's table of times
  echo "$(date '+%F %T') stage $1: $2" >&2
}
