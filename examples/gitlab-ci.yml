# Merge into .gitlab-ci.yml, and set two CI/CD variables:
#   FLAKETUI      the git URL or wheel to install
#   GITLAB_TOKEN  a token with the Reporter role and the scope api; masked, not protected
# Use a project access token. GitLab.com's Free tier has none: there, use the personal access token of
# an account that is a member of this project only. With no token there is a triage, but no comment.

# Without rules, no job runs in a merge request's pipeline.
workflow:
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH

.flaketui:
  image: python:3.12
  variables:
    FLAKETUI_DB: .flaketui/flaketui.db
  before_script:
    # In its own environment, the project's pins cannot downgrade what flaketui needs.
    - python -m venv .flaketui-env
    - .flaketui-env/bin/pip install "$FLAKETUI"
    - export PATH="$PATH:$CI_PROJECT_DIR/.flaketui-env/bin"

test:
  extends: .flaketui
  parallel:
    matrix:
      - SUITE: [api, web]
  # The cache saves fetching the history again. The jobs' artifacts are the record.
  cache: {key: flaketui, paths: [.flaketui/], policy: pull}
  script:
    - pip install -r requirements.txt
    - flaketui run -- pytest "tests/$SUITE"
  after_script:
    - export PATH="$PATH:$CI_PROJECT_DIR/.flaketui-env/bin" # this is a new shell
    - flaketui ci save "flaketui-results/$CI_JOB_ID.db"
    # A retry does not start the last job again, so a retried job updates the comment itself.
    - flaketui ci report --job 'test*' --if-retried
  artifacts:
    when: always
    expire_in: 90 days
    paths: [flaketui-results/]

flaketui:
  extends: .flaketui
  stage: .post
  when: always
  allow_failure: true # it advises, and never decides the pipeline
  cache: {key: flaketui, paths: [.flaketui/], when: always}
  script:
    # This pipeline's own results need no token, which a fork's pipeline does not have.
    - flaketui import flaketui-results/ || true
    - flaketui ci report --job 'test*'
    - flaketui prune --keep 180d
    - flaketui export -o flaky-tests.html
  artifacts:
    when: always
    expose_as: Flaky tests
    paths: [flaky-tests.html]
