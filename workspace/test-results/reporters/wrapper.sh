#!/bin/sh
# This script is first on a check's PATH under the name of each program that it wraps. It takes its folder off
# the PATH, and runs the real program.
ralph_reports=${0%/bin/*}
ralph_rest=$PATH: PATH=
while [ -n "$ralph_rest" ]; do
  [ "${ralph_rest%%:*}" = "$ralph_reports/bin" ] || [ "${ralph_rest%%:*}" -ef "$ralph_reports/bin" ] ||
    PATH=$PATH${ralph_rest%%:*}:
  ralph_rest=${ralph_rest#*:}
done
PATH=${PATH%:}

if [ "${0##*/}" = cargo ]; then
  case " $* " in " test "* | " -q test "* | " --quiet test "* | " +"*" test "*) ;; *) exec cargo "$@" ;; esac
  # In its quiet mode, `cargo test` prints no test names.
  for ralph_argument; do
    shift
    case $ralph_argument in -q | --quiet) ;; *) set -- "$@" "$ralph_argument" ;; esac
  done
  exec cargo "$@"
fi

if [ "${0##*/}" != go ]; then
  # A command such as `PYTHONPATH=src pytest` has dropped the Python reporter.
  case ":$PYTHONPATH:" in
    *":$ralph_reports/python:"*) ;;
    *) export PYTHONPATH="$ralph_reports/python${PYTHONPATH:+:$PYTHONPATH}" ;;
  esac
  exec "${0##*/}" "$@"
fi

[ "$1" = test ] && [ -x "$ralph_reports/node_modules/node" ] || exec go "$@"
for ralph_argument; do
  case ${ralph_argument%%=*} in
    -c | -n | -h | -help | --help | -list | --list | -bench | --bench | -test.bench | -fuzz | --fuzz) exec go "$@" ;;
  esac
done
shift

ralph_go_test() {
  # Go reads -C only as the first flag.
  case $1 in
    -C) ralph_folder=$2 && shift 2 && set -- -C "$ralph_folder" -json "$@" ;;
    -C=*) ralph_folder=$1 && shift && set -- "$ralph_folder" -json "$@" ;;
    *) set -- -json "$@" ;;
  esac
  # Go's test cache depends on the variables that a test reads, so they must not name this check's folder.
  ralph_preload="--require=\"$ralph_reports/node_modules/preload.cjs\""
  case $NODE_OPTIONS in
    "$ralph_preload") unset NODE_OPTIONS ;;
    *) NODE_OPTIONS=${NODE_OPTIONS%" $ralph_preload"} ;;
  esac
  case $PYTHONPATH in
    "$ralph_reports/python") unset PYTHONPATH ;;
    *) PYTHONPATH=${PYTHONPATH#"$ralph_reports/python:"} ;;
  esac
  go test "$@" 3>&- 4>&-
  echo $? >&3
}

# Descriptor 3 carries Go's exit code out of the pipeline, and 4 is the real standard output.
exec 4>&1
ralph_status=$({
  ralph_go_test "$@" | NODE_OPTIONS= "$ralph_reports/node_modules/node" "$ralph_reports/node_modules/go-test.cjs" "$@" >&4
} 3>&1)
exit "${ralph_status:-1}"
