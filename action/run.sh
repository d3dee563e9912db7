# Runs the tests. The step's own shell reads this file, so that `exec` lets its signals reach them.
plain=(bash -eo pipefail -c "$FLAKETUI_COMMAND")
if [ "$FLAKETUI_INSTALLED" != true ]; then
  echo "::warning::flaketui could not be installed, so the tests run with no quarantine."
  exec "${plain[@]}"
fi

flags=()
for pair in $FLAKETUI_ENVIRONMENT; do flags+=(--env "$pair"); done

# flaketui must see the words of a single command, or it could not give ./gradlew its init script.
line=${FLAKETUI_COMMAND//$'\\\n'/}
unquoted=$(sed -E "s/'[^']*'|\"[^\"]*\"//g" <<<"$line")
needs_shell=$'[;&|<>()\n]|^[A-Za-z_0-9]+='
words=("${plain[@]}")
[[ $unquoted =~ $needs_shell ]] || eval "words=($line"$'\n)'
exec flaketui run "${flags[@]}" -- "${words[@]}"
