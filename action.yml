name: flaketui
description: Run the tests with their quarantine, keep their history, and say why a build is red.

inputs:
  run:
    description: The test command. The step fails unless it passes but for quarantined tests.
  reports:
    description: Files or folders of reports that an earlier step wrote, one a line.
  environment:
    description: What tells this job from others that run the same tests, as in python=3.12.
  working-directory:
    description: Where the command runs and the reports are looked for.
    default: .
  triage:
    description: Pull, triage, comment and push. A job of a matrix leaves that to a last job.
    default: ${{ strategy.job-total <= 1 }}
  comment:
    description: Post the triage on the pull request.
    default: "true"
  artifacts:
    description: A pattern for the names of other artifacts that hold reports.
  remote:
    description: The team's history, as in s3://bucket/folder. Defaults to FLAKETUI_REMOTE.
  token:
    description: Reads the artifacts and writes the comment. The tests never get it.
    default: ${{ github.token }}

outputs:
  database:
    description: The path of the database, for later steps, which have flaketui on their PATH.
    value: ${{ steps.install.outputs.database }}

# Only the tests' own step may fail the job. Nested actions are pinned to commits, because a policy
# that requires this covers them too, and refuses the whole job.
runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
      continue-on-error: true
      with:
        python-version: "3.12"
        update-environment: false

    - id: install
      shell: bash
      continue-on-error: true
      run: bash "$GITHUB_ACTION_PATH/action/install.sh"
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        FOLLOWED_WORKFLOW: ${{ github.event.workflow_run.path }}

    # The cache saves fetching the history again. The artifacts or the remote are the record.
    - uses: actions/cache/restore@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      if: steps.install.outputs.first-use == 'true'
      continue-on-error: true
      with:
        path: ${{ steps.install.outputs.history }}
        key: ${{ steps.install.outputs.cache }}-${{ github.run_id }}-${{ steps.install.outputs.unique }}
        restore-keys: |
          ${{ steps.install.outputs.cache }}-${{ github.run_id }}-
          ${{ steps.install.outputs.cache }}-

    - if: inputs.run != ''
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      run: source "$GITHUB_ACTION_PATH/action/run.sh"
      env:
        FLAKETUI_COMMAND: ${{ inputs.run }}
        FLAKETUI_ENVIRONMENT: ${{ inputs.environment }}
        FLAKETUI_INSTALLED: ${{ steps.install.outcome == 'success' }}
        FLAKETUI_DB: ${{ steps.install.outputs.database }}
        FLAKETUI_REMOTE: ${{ inputs.remote || env.FLAKETUI_REMOTE }}
        FLAKETUI_JOB_INDEX: ${{ strategy.job-index }}

    # "Re-run all jobs" deletes the earlier artifacts, so the last job saves those attempts again
    # from its cache. Test jobs on another system or in a container cannot restore that cache.
    - id: save
      if: >-
        always() && steps.install.outcome == 'success' && (inputs.run != '' || inputs.reports != ''
        || (github.run_attempt != '1' && github.event_name != 'workflow_run'))
      shell: bash
      continue-on-error: true
      working-directory: ${{ inputs.working-directory }}
      run: bash "$GITHUB_ACTION_PATH/action/save.sh"
      env:
        REPORTS: ${{ inputs.reports }}
        RESULTS: ${{ steps.install.outputs.results }}
        FLAKETUI_ENVIRONMENT: ${{ inputs.environment }}
        FLAKETUI_DB: ${{ steps.install.outputs.database }}
        FLAKETUI_REMOTE: ${{ inputs.remote || env.FLAKETUI_REMOTE }}
        FLAKETUI_JOB_INDEX: ${{ strategy.job-index }}

    - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
      if: always() && steps.save.outcome != 'skipped'
      continue-on-error: true
      with:
        name: flaketui-results-${{ github.job }}-${{ steps.install.outputs.unique }}
        path: ${{ steps.install.outputs.results }}
        if-no-files-found: ${{ (inputs.run != '' || inputs.reports != '') && 'warn' || 'ignore' }}

    - id: triage
      if: ${{ !cancelled() && steps.install.outcome == 'success' && inputs.triage == 'true' }}
      shell: bash
      continue-on-error: true
      working-directory: ${{ inputs.working-directory }}
      run: bash "$GITHUB_ACTION_PATH/action/triage.sh"
      env:
        ARTIFACTS: ${{ inputs.artifacts }}
        COMMENT: ${{ inputs.comment }}
        PAGE: ${{ steps.install.outputs.page }}
        GITHUB_TOKEN: ${{ inputs.token }}
        FLAKETUI_DB: ${{ steps.install.outputs.database }}
        FLAKETUI_REMOTE: ${{ inputs.remote || env.FLAKETUI_REMOTE }}

    - uses: actions/cache/save@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      if: ${{ !cancelled() && steps.triage.outcome != 'skipped' && steps.install.outputs.may-save-cache == 'true' }}
      continue-on-error: true
      with:
        path: ${{ steps.install.outputs.history }}
        key: ${{ steps.install.outputs.cache }}-${{ github.run_id }}-${{ steps.install.outputs.unique }}

    - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
      if: ${{ !cancelled() && steps.triage.outcome == 'success' }}
      continue-on-error: true
      with:
        name: flaky-tests-${{ steps.install.outputs.unique }}
        path: ${{ steps.install.outputs.page }}
        if-no-files-found: ignore
