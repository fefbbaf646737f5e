name: ralph-box
description: Work through a plan with a coding agent in sealed containers, push the verified commits, and open a draft pull request.
branding:
  icon: box
  color: green

inputs:
  plan:
    description: The plan file. By default, the one that ralph-box finds.
  name:
    description: The run's name, for the branch ralph/NAME. By default, the plan's file stem.
  check:
    description: The command that every commit must pass. By default, the one in .ralph/box.toml.
  agent:
    description: The agent. By default, the one whose key is in the step's environment.
  model:
    description: The model.
  image:
    description: The agent image. By default, the project's.
  max-cost:
    description: The most dollars to spend.
  max-iterations:
    description: The most passes.
  max-hours:
    description: The most hours of passes.
    default: "5"
  timeout-minutes:
    description: When to end the run at once and push, whatever it is doing. At most 345, since a hosted runner is killed at 360.
    default: "335"
  pr:
    description: Whether to open or update a draft pull request. The branch is pushed either way.
    default: "true"
  update:
    description: Whether to merge the checked-out commit into the branch first.
    default: "false"
  remote:
    description: The remote to push to.
    default: origin
  args:
    description: More arguments for ralph-box run, one a line, with no quoting.
  fail-on:
    description: The endings that fail the step, of refused, stuck, stopped, passes and budget. An error, such as a failed push, always does.
    default: refused
  token:
    description: The token with which the host pushes and writes the pull request. It never enters a box.
    default: ${{ github.token }}
  artifact:
    description: The name of the artifact that holds the run's record, or empty for none. Each job of a matrix needs its own.
    default: ralph-box
  working-directory:
    description: The checkout.
    default: .
  binary:
    description: An installed ralph-box to use. By default, it is built from this action's own source.

outputs:
  branch:
    description: The branch that the run worked on.
    value: ${{ steps.collect.outputs.branch }}
  reason:
    description: Why the run ended, such as complete or max_iterations.
    value: ${{ steps.collect.outputs.reason }}
  cost:
    description: The dollars spent.
    value: ${{ steps.collect.outputs.cost }}
  pull-request:
    description: The pull request's address, if this run wrote one.
    value: ${{ steps.collect.outputs.pull-request }}

# Inputs reach the scripts as variables only. An expression in a run line would be shell code.
runs:
  using: composite
  steps:
    - if: inputs.binary == ''
      uses: actions/setup-go@v7
      with:
        go-version: "1.26"
        cache: false

    - if: inputs.binary == ''
      shell: bash
      run: make -C "$GITHUB_ACTION_PATH" build

    # With exec, the runner's signals reach the script, which passes them on.
    - id: run
      shell: bash
      run: exec bash "$GITHUB_ACTION_PATH/action/run.sh"
      working-directory: ${{ inputs.working-directory }}
      env:
        INPUT_PLAN: ${{ inputs.plan }}
        INPUT_NAME: ${{ inputs.name }}
        INPUT_CHECK: ${{ inputs.check }}
        INPUT_AGENT: ${{ inputs.agent }}
        INPUT_MODEL: ${{ inputs.model }}
        INPUT_IMAGE: ${{ inputs.image }}
        INPUT_MAX_COST: ${{ inputs.max-cost }}
        INPUT_MAX_ITERATIONS: ${{ inputs.max-iterations }}
        INPUT_MAX_HOURS: ${{ inputs.max-hours }}
        INPUT_TIMEOUT_MINUTES: ${{ inputs.timeout-minutes }}
        INPUT_PR: ${{ inputs.pr }}
        INPUT_UPDATE: ${{ inputs.update }}
        INPUT_ARGS: ${{ inputs.args }}
        INPUT_FAIL_ON: ${{ inputs.fail-on }}
        INPUT_REMOTE: ${{ inputs.remote }}
        INPUT_TOKEN: ${{ inputs.token }}
        INPUT_BINARY: ${{ inputs.binary }}

    - id: collect
      if: always()
      shell: bash
      run: exec bash "$GITHUB_ACTION_PATH/action/collect.sh"
      working-directory: ${{ inputs.working-directory }}
      env:
        INPUT_REMOTE: ${{ inputs.remote }}
        INPUT_TOKEN: ${{ inputs.token }}
        INPUT_BINARY: ${{ inputs.binary }}

    - if: always() && inputs.artifact != '' && steps.collect.outputs.records != ''
      uses: actions/upload-artifact@v7
      with:
        name: ${{ inputs.artifact }}
        path: ${{ steps.collect.outputs.records }}
        overwrite: true
