# Copy to .github/workflows/, after committing what `mcp-audit init` wrote.
name: MCP footprint

# Never pull_request_target: a config is a list of commands, and a fork's would run with your secrets.
on: pull_request

permissions:
  contents: read
  pull-requests: write

# One run at a time for each pull request, so that an older result never replaces a newer comment.
concurrency:
  group: mcp-audit-${{ github.ref }}
  cancel-in-progress: true

jobs:
  footprint:
    runs-on: ubuntu-latest
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v5
        with:
          # Otherwise the token stays on disk, where a server could read it.
          persist-credentials: false

      # Install or build here whatever your servers need to start.

      - uses: OWNER/mcp-audit@main
