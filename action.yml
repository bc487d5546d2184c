name: specwarrant prove
description: >-
  Shows that each criterion's tests notice changes to the code, and uploads the proof for the App to read.
  It needs the pull request's head with its history, the project's test tools, and Go 1.21 or later.

inputs:
  artifact-name:
    description: The name of the artifact that holds the proof.
    default: specwarrant-proof
  timeout:
    description: How long one criterion's tests may run, such as 5m. The default is that of `specwarrant prove`.
    default: ""

runs:
  using: composite
  steps:
    # Go fetches the toolchain that specwarrant needs for this build alone, so the project's tests keep their own.
    - name: Build specwarrant
      shell: bash
      env:
        CGO_ENABLED: "0"
        GOFLAGS: ""
        GOTOOLCHAIN: auto
        GOWORK: "off"
      run: go build -C "$GITHUB_ACTION_PATH" -buildvcs=false -o "$RUNNER_TEMP/specwarrant/specwarrant" ./cmd/app

    # Whatever a pull request's author writes reaches the script in a variable, and never as part of its text.
    - name: Prove
      shell: bash
      env:
        HEAD_SHA: ${{ github.event.pull_request.head.sha }}
        HEAD_BRANCH: ${{ github.event.pull_request.head.ref }}
        BASE_BRANCH: ${{ github.event.pull_request.base.ref }}
        DEFAULT_BRANCH: ${{ github.event.repository.default_branch }}
        DESCRIPTION: ${{ github.event.pull_request.body }}
        TIMEOUT: ${{ inputs.timeout }}
      run: |
        work="$RUNNER_TEMP/specwarrant"
        fail() { echo "::error::$1"; exit 2; }
        [ "$GITHUB_EVENT_NAME" = pull_request ] || fail "This action runs only on the pull_request event."
        [ "$(git rev-parse HEAD)" = "$HEAD_SHA" ] ||
          fail "Check out the head, not the merge: set actions/checkout's ref to github.event.pull_request.head.sha."
        [ "$(git rev-parse --is-shallow-repository)" = false ] || fail "Check out the history: set actions/checkout's fetch-depth to 0."

        # The runner obeys lines of output that start with two colons, and tests can print anything.
        pause="$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')"
        echo "::stop-commands::$pause"
        trap 'echo "::$pause::"' EXIT

        # A claim is found by its branch, and the policy is read from the default branch.
        git switch --quiet --force-create "$HEAD_BRANCH"
        git remote set-head origin -- "$DEFAULT_BRANCH"
        # What earlier steps installed or built is no part of the change.
        exclude="$(git rev-parse --git-path info/exclude)"
        mkdir -p "$(dirname "$exclude")"
        git -c core.quotePath=false ls-files --others --exclude-standard | sed 's/[][*?\\]/\\&/g; s|^|/|' > "$work/untracked"
        cat "$work/untracked" >> "$exclude"

        printf '%s' "$DESCRIPTION" > "$work/description.md"
        "$work/specwarrant" prove --base "refs/remotes/origin/$BASE_BRANCH" --body-file "$work/description.md" \
          --out "$work/proof.json" ${TIMEOUT:+"--timeout=$TIMEOUT"} 2>&1

    - name: Upload the proof
      if: ${{ !cancelled() }}
      uses: actions/upload-artifact@v4
      with:
        name: ${{ inputs.artifact-name }}
        path: ${{ runner.temp }}/specwarrant/proof.json
        if-no-files-found: warn
