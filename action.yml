name: tiercrawl
description: Audit a built site or a URL, and fail if it has regressed against the live site.
branding:
  icon: search
  color: green

inputs:
  site:
    description: The built folder, or the URL of a site or a preview.
    required: true
  against:
    description: The URL or folder to compare with, such as production. A regression fails the step.
  fail-on:
    description: With `error` or `warning`, any such finding fails the step too.
  all:
    description: With `true`, every page of a URL is read. A folder is always read whole.
    default: "false"
  ignore-robots:
    description: With `true`, the robots.txt of `site` is not obeyed. It is for a preview of your own.
    default: "false"
  report:
    description: Where to write the HTML report.
    default: tiercrawl-report.html
  junit:
    description: Where to write JUnit XML.
    default: tiercrawl-junit.xml

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: "3.12"
        update-environment: false # the job's own Python stays as it is

    - id: install
      name: Install tiercrawl
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        venv="$RUNNER_TEMP/tiercrawl"
        scripts="$venv/bin"
        if [ "$RUNNER_OS" = Windows ]; then scripts="$venv/Scripts"; fi
        "$PYTHON" -m venv "$venv"
        "$scripts/python" -m pip install --quiet --disable-pip-version-check \
          --constraint "$GITHUB_ACTION_PATH/constraints.txt" "$GITHUB_ACTION_PATH"
        echo "tiercrawl=$scripts/tiercrawl" >> "$GITHUB_OUTPUT"

    - id: scan
      name: Scan
      shell: bash
      # An expression within `run` would be pasted into the script.
      env:
        PROGRAM: ${{ steps.install.outputs.tiercrawl }}
        SITE: ${{ inputs.site }}
        AGAINST: ${{ inputs.against }}
        FAIL_ON: ${{ inputs.fail-on }}
        ALL: ${{ inputs.all }}
        IGNORE_ROBOTS: ${{ inputs.ignore-robots }}
        REPORT: ${{ inputs.report }}
        JUNIT: ${{ inputs.junit }}
      run: |
        case "$ALL" in
          true) all=--all ;;
          false | "") all= ;;
          *) echo "::error::The input 'all' must be true or false."; exit 2 ;;
        esac
        case "$IGNORE_ROBOTS" in
          true) robots=--set=ROBOTSTXT_OBEY=0 ;;
          false | "") robots= ;;
          *) echo "::error::The input 'ignore-robots' must be true or false."; exit 2 ;;
        esac
        "$PROGRAM" scan --github ${all:+"$all"} ${robots:+"$robots"} \
          ${AGAINST:+"--against=$AGAINST"} ${FAIL_ON:+"--fail-on=$FAIL_ON"} \
          ${REPORT:+"--output=$REPORT"} ${JUNIT:+"--junit=$JUNIT"} -- "$SITE"
