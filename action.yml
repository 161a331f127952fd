name: Countersign
description: A coding agent that asks before it does what your policy reserves for people
branding:
  icon: edit-3
  color: blue

inputs:
  github-token:
    description: The workflow's token, an App's token or a personal access token.
    default: ${{ github.token }}
  model:
    description: The model, as provider/model. It wins over the configuration.
  prompt:
    description: A task for this step, on any event. Without it, the event says what to do.
  agent:
    description: The agent that takes the prompt.
  sandbox:
    description: auto, docker, podman, bwrap or none.
  config:
    description: The operator's configuration.
  state-key:
    description: The secret that a thread's stored session is encrypted under. Without it, one is derived from the model's key.
  schema:
    description: A JSON Schema that the answer to the prompt must fit.
  warm-cache:
    description: With true, the step only builds the default branch's environment, for later jobs to start from.

outputs:
  outcome:
    description: How the step ended, such as finished or parked.
    value: ${{ steps.agent.outputs.outcome }}
  summary:
    description: The agent's report.
    value: ${{ steps.agent.outputs.summary }}
  commit:
    description: The commit that was pushed, if any.
    value: ${{ steps.agent.outputs.commit }}
  pull-request:
    description: The number of the pull request that was opened, if any.
    value: ${{ steps.agent.outputs.pull-request }}
  transcript:
    description: Where the transcript is.
    value: ${{ steps.agent.outputs.transcript }}
  cost:
    description: What the model cost, in US dollars.
    value: ${{ steps.agent.outputs.cost }}
  json:
    description: The answer that fits the schema.
    value: ${{ steps.agent.outputs.json }}
  cache-key:
    description: With warm-cache, the key to save the cache under, if there is anything new to save.
    value: ${{ steps.agent.outputs.cache-key }}

runs:
  using: composite
  steps:
    - id: prepare
      name: Prepare Countersign
      shell: bash
      run: |
        found=$(node --version 2>/dev/null) || found=none
        if ! [[ $found =~ ^v([0-9]+)\.([0-9]+) ]] || ((BASH_REMATCH[1] * 1000 + BASH_REMATCH[2] < 20019)); then
          echo "::error::Countersign needs Node 20.19 or later, and this runner has $found. Add a step with actions/setup-node before this one."
          exit 1
        fi

        if [[ -f $GITHUB_ACTION_PATH/dist/action.js && -d $GITHUB_ACTION_PATH/node_modules ]]; then
          echo "root=$GITHUB_ACTION_PATH" >>"$GITHUB_OUTPUT"
          exit
        fi

        # The runner empties its temporary folder between jobs. One job may use several refs.
        root=$RUNNER_TEMP/countersign-build-$(cksum <<<"$GITHUB_ACTION_PATH" | cut -d ' ' -f 1)
        echo "root=$root" >>"$GITHUB_OUTPUT"
        [[ -d $root ]] && exit

        # This step inherits the job's secrets and its settings for Node and npm. The install gets only the way out.
        kept=()
        for name in PATH HOME TMPDIR NODE_EXTRA_CA_CERTS {HTTP,HTTPS,NO}_PROXY {http,https,no}_proxy; do
          [[ -z ${!name:-} ]] || kept+=("$name=${!name}")
        done
        exec env -i "${kept[@]}" node "$GITHUB_ACTION_PATH/scripts/build-action.mjs" "$root"

    - id: agent
      name: Run Countersign
      shell: bash
      env:
        ACTION_ROOT: ${{ steps.prepare.outputs.root }}
        INPUT_GITHUB_TOKEN: ${{ inputs.github-token }}
        INPUT_MODEL: ${{ inputs.model }}
        INPUT_PROMPT: ${{ inputs.prompt }}
        INPUT_AGENT: ${{ inputs.agent }}
        INPUT_SANDBOX: ${{ inputs.sandbox }}
        INPUT_CONFIG: ${{ inputs.config }}
        INPUT_STATE_KEY: ${{ inputs.state-key }}
        INPUT_SCHEMA: ${{ inputs.schema }}
        INPUT_WARM_CACHE: ${{ inputs.warm-cache }}
      # The runner signals only the step's own process when it cancels a job.
      run: exec node "$ACTION_ROOT/dist/action.js"
