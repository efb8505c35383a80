// The shell scripts that run a hook of an approved git command. approved-git.ts sets their variables:
//   shared, own  the repository's git directories
//   scripts      the folder with these scripts, which no sandbox can write to
//   pipes        a folder that only the approved command's sandbox can write to
//   exchange     a folder that both sandboxes can write to

/**
 * Runs outside any sandbox. Its arguments are the script that confines a hook, and then the confined command. It opens
 * the pipes before the command starts, because the command could put links in their place.
 */
export const SERVE_HOOKS = `confine=$1; shift
command -p mkfifo "$pipes/requests" "$pipes/statuses" || exit
exec 3<>"$pipes/requests" 4<>"$pipes/statuses"
while read -r _ <&3; do
  /bin/sh "$confine" /bin/sh "$scripts/run.sh" 3<&- 4>&-
  echo $? >&4
done &
server=$!
"$@" 3<&- 4>&-
status=$?
kill $server
exit $status`;

/**
 * Git runs this in the command's sandbox, with a hook and its arguments. It has the hook run, and then takes over what
 * the hook has staged and the message that it has edited.
 */
export const ASK_FOR_HOOK = `set -e
copy=$exchange/repository index=\${GIT_INDEX_FILE:-$own/index} hook=$1 message=
shift
case \${1-} in */*) if [ -f "$1" ]; then message=$1; shift; set -- "$copy/\${message##*/}" "$@"; fi ;; esac
command -p rm -rf "$exchange"
command -p mkdir "$exchange"
(
  set -C
  command -p cat > "$exchange/input"
  { export -p; echo "set -- $(git rev-parse --sq-quote "$PWD" "$index" "$message" "$hook" "$@")"; } > "$exchange/request"
)
echo > "$pipes/requests"
read -r status < "$pipes/statuses"
if [ -f "$copy/index" ] && ! command -p cmp -s "$copy/index" "$exchange/index-before"; then
  GIT_OBJECT_DIRECTORY=$copy/objects git cat-file --batch-all-objects --batch-check='%(objectname)' |
    GIT_OBJECT_DIRECTORY=$copy/objects git pack-objects --quiet --stdout | git unpack-objects -q
  command -p cp -p "$copy/index" "$index"
fi
if [ -n "$message" ] && [ -f "$1" ]; then command -p cat "$1" > "$message"; fi
exit "$status"
`;

/**
 * Runs a hook in a sandbox in which `.git` is read-only. The hook gets a copy of the repository, because tools such as
 * lint-staged stage files and make stashes.
 */
export const RUN_HOOK = `set -e
. "$exchange/request"
cd "$1"
copy=$exchange/repository index=$2 message=$3
shift 3
command -p mkdir -p "$copy/objects/info"
for path in "$shared"/* "$own"/*; do
  name=\${path##*/}
  case $name in objects | logs | lfs | worktrees | commondir | gitdir | index | *.lock) continue ;; esac
  if [ -f "$path" ] || [ "$name" = refs ] || [ "$name" = reftable ]; then command -p cp -RLp "$path" "$copy"
  elif [ ! -e "$copy/$name" ]; then command -p ln -s "$path" "$copy/$name"; fi
done
if [ -f "$index" ]; then command -p cp -p "$index" "$copy/index"; command -p cp "$index" "$exchange/index-before"; fi
if [ -n "$message" ]; then command -p cp "$message" "$copy"; fi
unset GIT_INDEX_FILE
export GIT_DIR="$copy" GIT_WORK_TREE="$PWD"
printf '%s\\n' "$shared/objects" > "$copy/objects/info/alternates"
set +e
"$@" < "$exchange/input"
status=$?
# Without this file, the copy has only the objects that the hook has made.
command -p rm -f "$copy/objects/info/alternates"
exit $status
`;
