# .github/workflows/ci.yml
# Your usual CI, made to wait for a person before it runs an agent's code.
#
# First make an environment named ralph-review, with required reviewers
# (Settings, Environments). Without them, nothing waits. Keep secrets that
# deploy in another environment, which only the default branch may use.
name: ci

on:
  push:
    branches-ignore: ["ralph/**"]
  pull_request:
    types: [opened, synchronize, reopened, ready_for_review]

permissions:
  contents: read

jobs:
  approve:
    if: startsWith(github.head_ref, 'ralph/')
    runs-on: ubuntu-latest
    environment: ralph-review
    steps:
      - run: echo "A reviewer has read this commit."

  test:
    needs: approve
    # Other branches skip the approval. A rejected one fails here, since a skipped check would count as passed.
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    steps:
      - if: startsWith(github.head_ref, 'ralph/') && needs.approve.result != 'success'
        run: exit 1
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - run: make test
