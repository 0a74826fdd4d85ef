name: mcp-audit
description: Gate the context tokens that your MCP servers cost, and report the change on the pull request
branding:
  icon: bar-chart-2
  color: blue

inputs:
  sources:
    description: Client configs, snapshots or saved tool lists, one per line. Default is those of mcp-audit.toml.
    default: ""
  budget:
    description: Ceiling on the total, in tokens (20000) or as a percent of the window (10%).
    default: ""
  baseline:
    description: The snapshot to compare with.
    default: ""
  max-increase:
    description: Growth over the baseline, in tokens (500) or percent (5%).
    default: ""
  arguments:
    description: Further arguments of `mcp-audit check`, one per line and unquoted, such as `--stdio=node server.js`.
    default: ""
  working-directory:
    description: The folder to run in.
    default: .
  comment:
    description: Whether to keep a comment on the pull request up to date (true or false).
    default: "true"
  comment-key:
    description: Tells apart the comments of several jobs.
    default: default
  token:
    description: Used to comment, and for nothing else.
    default: ${{ github.token }}

outputs:
  exit-code:
    description: 0 passed, 1 over a limit, 2 bad settings, 3 incomplete.
    value: ${{ steps.check.outputs.exit-code }}
  report:
    description: The path of the markdown report.
    value: ${{ steps.check.outputs.report }}

runs:
  using: composite
  steps:
    - id: refuse
      name: Refuse pull_request_target
      shell: bash
      run: |
        if [ "$GITHUB_EVENT_NAME" = pull_request_target ]; then
          echo "::error title=mcp-audit::Under pull_request_target, a fork's config would run its commands with your secrets. Use pull_request."
          exit 2
        fi

    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: "3.12"
        # The servers under audit keep the Python that the workflow gave them.
        update-environment: false

    - id: install
      name: Install mcp-audit
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        ACTION_PATH: ${{ github.action_path }}
      run: |
        venv="$RUNNER_TEMP/mcp-audit-venv"
        scripts="$venv/bin"
        if [ "$RUNNER_OS" = Windows ]; then scripts="$venv/Scripts"; fi
        # -I keeps the audited repository's files off the import path.
        "$PYTHON" -I -m venv "$venv"
        "$scripts/python" -I -m pip install --quiet --disable-pip-version-check "$ACTION_PATH"
        echo "command=$scripts/mcp-audit" >> "$GITHUB_OUTPUT"

    - id: check
      name: Check the footprint
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        MCP_AUDIT: ${{ steps.install.outputs.command }}
        SOURCES: ${{ inputs.sources }}
        BUDGET: ${{ inputs.budget }}
        BASELINE: ${{ inputs.baseline }}
        MAX_INCREASE: ${{ inputs.max-increase }}
        ARGUMENTS: ${{ inputs.arguments }}
      run: |
        report="$(mktemp -d "$RUNNER_TEMP/mcp-audit.XXXXXX")/report.md"
        words=(check --yes --github --format markdown --output "$report")
        if [ -n "$BUDGET" ]; then words+=("--budget=$BUDGET"); fi
        if [ -n "$BASELINE" ]; then words+=("--baseline=$BASELINE"); fi
        if [ -n "$MAX_INCREASE" ]; then words+=("--max-increase=$MAX_INCREASE"); fi
        while read -r line; do
          if [ -n "$line" ]; then words+=("$line"); fi
        done <<< "$ARGUMENTS"$'\n'"$SOURCES"

        code=0
        "$MCP_AUDIT" "${words[@]}" || code=$?
        # An earlier comment must not go on saying that the gate passed.
        if [ ! -s "$report" ] && [ "$code" != 0 ]; then
          printf '## ⚠️ MCP footprint. The check could not run\n\nIt ended with exit code %s. The job log has the cause and the remedy.\n' "$code" \
            | tee -a "$GITHUB_STEP_SUMMARY" > "$report"
        fi
        echo "exit-code=$code" >> "$GITHUB_OUTPUT"
        if [ -s "$report" ]; then
          cat "$report"
          echo "report=$report" >> "$GITHUB_OUTPUT"
        fi

    # A step of its own, so that the token is in no server's environment.
    - id: comment
      name: Comment on the pull request
      if: inputs.comment == 'true'
      continue-on-error: true
      shell: bash
      env:
        MCP_AUDIT: ${{ steps.install.outputs.command }}
        REPORT: ${{ steps.check.outputs.report }}
        KEY: ${{ inputs.comment-key }}
        GITHUB_TOKEN: ${{ inputs.token }}
      run: |
        "$MCP_AUDIT" comment "$REPORT" "--key=$KEY"

    - id: gate
      name: Apply the verdict
      shell: bash
      env:
        CODE: ${{ steps.check.outputs.exit-code }}
      run: exit "$CODE"
