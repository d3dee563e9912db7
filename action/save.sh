# Imports the reports of earlier steps, and puts this build's results where the next step uploads them.
set -eo pipefail
shopt -s nullglob
shopt -s globstar 2>/dev/null || true # macOS has bash 3

flags=()
for pair in $FLAKETUI_ENVIRONMENT; do flags+=(--env "$pair"); done

if [ -n "$REPORTS" ]; then
  IFS=$'\n'
  paths=($REPORTS) # unquoted, so that patterns match
  flaketui import "${flags[@]}" -- "${paths[@]:-$REPORTS}" || echo "::warning::flaketui did not import every report."
fi
flaketui ci save "$RESULTS"
if [ -n "$REPORTS" ] && [ -n "$FLAKETUI_REMOTE" ]; then
  flaketui push --since 30d
fi
