# .github/workflows/ralph-nightly.yml
# Each night, every plan gets a runner, a branch and a draft pull request of its own.
name: ralph nightly

on:
  schedule:
    - cron: "17 1 * * *"
  workflow_dispatch:

permissions: {}

jobs:
  ralph:
    runs-on: ubuntu-latest
    timeout-minutes: 360
    permissions:
      contents: write # to push ralph/NAME
      pull-requests: write
    strategy:
      fail-fast: false
      matrix:
        plan: [api, docs]
    # One run a branch. A second waits, and goes on from what the first pushed.
    concurrency:
      group: ralph-${{ matrix.plan }}
      cancel-in-progress: false
    steps:
      # The configuration, the prompt and the verify commands come from this
      # checkout. Never check out a ralph branch here.
      - uses: actions/checkout@v7
        with:
          ref: ${{ github.event.repository.default_branch }}
          persist-credentials: false
          fetch-depth: 0 # the history says who wrote each verify command

      - uses: ralph-box/ralph-box@main # pin this to a commit
        with:
          plan: plans/${{ matrix.plan }}.md
          artifact: ralph-${{ matrix.plan }}
          max-cost: 10
          fail-on: refused
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
