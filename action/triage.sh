# Reports on the whole build, and leaves the history ready for the cache.
set -euo pipefail

flags=(--artifact 'flaketui-results-*')
[ -z "$ARTIFACTS" ] || flags+=(--artifact "$ARTIFACTS")
[ "$COMMENT" = true ] || flags+=(--no-comment)
flaketui ci report "${flags[@]}"

if [ -f "$FLAKETUI_DB" ]; then
  flaketui prune --keep 180d
  flaketui export -o "$PAGE"
fi
