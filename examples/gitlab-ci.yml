# .gitlab-ci.yml
# Add a pipeline schedule on the default branch, and two variables, masked and
# protected, so that no pipeline of a ralph branch gets them:
#   ANTHROPIC_API_KEY
#   RALPH_PUSH_TOKEN   a project access token: Developer, write_repository
# The runner must allow Docker in Docker. GitLab.com's runners end a job after three hours;
# on your own, you may raise `timeout` and --max-hours together.

workflow:
  rules:
    # A push to a ralph branch starts nothing. After reading it, a person runs its pipeline by hand.
    - if: $CI_COMMIT_BRANCH =~ /^ralph\// && $CI_PIPELINE_SOURCE == "push"
      when: never
    - if: $CI_COMMIT_BRANCH || $CI_COMMIT_TAG

ralph:
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule" && $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  parallel:
    matrix:
      - PLAN: [api, docs]
  resource_group: ralph-$PLAN
  timeout: 3h
  image: golang:1.26
  services:
    - docker:28-dind
  variables:
    GIT_DEPTH: "0" # the history says who wrote each verify command
    DOCKER_HOST: tcp://docker:2376
    DOCKER_TLS_CERTDIR: /certs
    DOCKER_TLS_VERIFY: "1"
    DOCKER_CERT_PATH: /certs/client
    XDG_STATE_HOME: /tmp/state
    GIT_STRATEGY: clone
  script:
    - go install github.com/ralph-box/ralph-box/cmd/ralph-box@main # pin this to a commit
    # The runner gives the job's token, which cannot push, to the plain address and to its own credential helper.
    - git remote add publish "${CI_PROJECT_URL%%://*}://ralph-box@${CI_PROJECT_URL#*://}.git"
    - git config --add "credential.$CI_SERVER_URL.helper" ''
    - git config --add "credential.$CI_SERVER_URL.helper" '!f() { echo "password=$RALPH_PUSH_TOKEN"; }; f'
    - code=0
    - ralph-box run --yes --push --remote publish --plan "plans/$PLAN.md" --max-hours 2.5 --max-cost 10 || code=$?
    - mkdir ralph-records
    - for run in "$XDG_STATE_HOME"/ralph-box/runs/*/; do (cd "$run" && cp -R REPORT.md status.json log "$CI_PROJECT_DIR/ralph-records/") || true; done
    # After an error, such as a rejected push, the work would go with the runner. With no work, git makes no bundle.
    - case $code in 0|2|3|4|5|6) ;; *) git bundle create ralph-records/branch.bundle --branches=ralph --not HEAD || true;; esac
    - exit "$code"
  # The pass limit, a stuck item and the budget are normal nights.
  allow_failure:
    exit_codes: [2, 3, 6]
  artifacts:
    when: always
    expire_in: 2 weeks
    paths: [ralph-records/]
