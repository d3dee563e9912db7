# Installs flaketui from the Action's own checkout, and names the files that later steps use.
set -euo pipefail

home="$RUNNER_TEMP/flaketui"
venv="$home/venv"

# On Linux, setup-python's Python looks for libpython only where hosted runners keep it. Containers
# and self-hosted runners keep it elsewhere.
install_with() {
  local python=$1 library_path=${LD_LIBRARY_PATH:-} libraries=${1%/bin/*}/lib scripts="$venv/bin"
  if compgen -G "$libraries/libpython3*.so*" >/dev/null; then
    library_path=$libraries${library_path:+:$library_path}
  else
    libraries=
  fi
  LD_LIBRARY_PATH=$library_path "$python" -c 'import ssl, sqlite3, sys; sys.exit(sys.version_info < (3, 11))' || return
  LD_LIBRARY_PATH=$library_path "$python" -m venv --clear --without-pip "$venv" || return
  [ -d "$scripts" ] || scripts="$venv/Scripts"
  [ -z "$libraries" ] || wrap_python "$libraries" || return

  local pip=(-m pip)
  if ! "$scripts/python" -m ensurepip >/dev/null 2>&1; then
    # Debian's Python comes without pip. The wheel that setup-python brought runs on any Python.
    local wheels=("${PYTHON%/bin/*}"/lib/python3*/ensurepip/_bundled/pip-*.whl)
    pip=("${wheels[0]}/pip")
  fi
  (cd "$GITHUB_ACTION_PATH" && "$scripts/python" "${pip[@]}" install --quiet --disable-pip-version-check '.[remote]') || return
  # Only flaketui goes on the PATH. The environment's own Python would hide the project's.
  mkdir "$home/bin" && cp "$scripts"/flaketui* "$home/bin"
}

# Makes the environment's `python` a script that sets LD_LIBRARY_PATH for that one process.
wrap_python() {
  ln -sf "$(readlink -f "$venv/bin/python")" "$venv/bin/python-unwrapped" &&
    rm "$venv/bin/python" &&
    printf '#!/usr/bin/env bash\nLD_LIBRARY_PATH=%q${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH} exec %q "$@"\n' \
      "$1" "$venv/bin/python-unwrapped" >"$venv/bin/python" &&
    chmod +x "$venv/bin/python" &&
    cp "$GITHUB_ACTION_PATH/action/sitecustomize.py" "$venv"/lib/python3*/site-packages
}

# setup-python has no Python for Alpine, and the host's may be too new for a container's libc.
for python in "$PYTHON" python3 python3.{15..11} python; do
  [ ! -d "$home/bin" ] || break
  if command -v "$python" >/dev/null; then
    install_with "$python" || echo "flaketui could not be installed with $python."
  fi
done
if [ ! -d "$home/bin" ]; then
  echo "::warning::flaketui needs Python 3.11 or later with pip, and a package index: add them to this runner or image."
  exit 1
fi
echo "$home/bin" >>"$GITHUB_PATH"

first_use=true
[ ! -d "$home/history" ] || first_use=false
mkdir -p "$home/history"
# A workflow_run job reports on the workflow that it follows, so it reads that one's cache.
workflow=${FOLLOWED_WORKFLOW:-$GITHUB_WORKFLOW_REF}
workflow=${workflow%%[@[:cntrl:]]*}
# GitHub gives a read-only cache to the events that an outsider can cause on the default branch.
case $GITHUB_EVENT_NAME in
  workflow_run | pull_request_target | issue_comment) may_save_cache=false ;;
  *) may_save_cache=true ;;
esac
# Neither an artifact nor a cache can take a name that its run has used.
unique="$GITHUB_RUN_ATTEMPT-$RANDOM$RANDOM"
cat >>"$GITHUB_OUTPUT" <<END
first-use=$first_use
history=$home/history
database=$home/history/flaketui.db
results=$home/$unique/results.db
page=$home/flaky-tests.html
cache=flaketui-${workflow##*/}
may-save-cache=$may_save_cache
unique=$unique
END
