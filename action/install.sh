# Installs flaketui from the Action's own checkout, and names the files that later steps use.
set -euo pipefail

home="$RUNNER_TEMP/flaketui"
if [ ! -d "$home/bin" ]; then
  "${PYTHON:-python3}" -m venv "$home/venv"
  scripts="$home/venv/bin"
  [ -d "$scripts" ] || scripts="$home/venv/Scripts"
  (cd "$GITHUB_ACTION_PATH" && "$scripts/python" -m pip install --quiet --disable-pip-version-check '.[remote]')
  # Only flaketui goes on the PATH. The environment's own Python would hide the project's.
  mkdir "$home/bin"
  cp "$scripts"/flaketui* "$home/bin"
fi
echo "$home/bin" >>"$GITHUB_PATH"

first_use=true
[ ! -d "$home/history" ] || first_use=false
mkdir -p "$home/history"
workflow=${GITHUB_WORKFLOW_REF%%@*}
# Neither an artifact nor a cache can take a name that its run has used.
unique="$GITHUB_RUN_ATTEMPT-$RANDOM$RANDOM"
cat >>"$GITHUB_OUTPUT" <<END
first-use=$first_use
history=$home/history
database=$home/history/flaketui.db
results=$home/$unique/results.db
page=$home/flaky-tests.html
cache=flaketui-${workflow##*/}
unique=$unique
END
