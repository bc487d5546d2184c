# The GitHub App's manifest. Registering from it adds the addresses of your own
# server: the webhook goes to /webhook.
name: specwarrant
description: Merges code only when its spec is approved and its criteria are covered.
public: false

# Where GitHub sends people back to when they sign in to the pages. Setup puts
# in your server's address. By hand, enter it as the App's "Callback URL".
callback_urls:
  - https://YOUR-HOST/sign-in/callback

default_permissions:
  # Download CI's test and coverage reports, and hear when a workflow ends.
  actions: read
  # Post the required check, hear its buttons, and read other Apps' checks.
  checks: write
  # Read specs, code and the policy, and commit a claim file to a pull request's
  # branch. Without the workflows permission, the App cannot change CI.
  contents: write
  # Hear comments. GitHub sends those on pull requests only with this permission.
  issues: read
  # Learn who is in the teams that own code, and hear when that changes.
  members: read
  # Report on merge groups, so that a merge queue does not time out.
  merge_queues: read
  # Learn whether an approver has write access. Every App has this.
  metadata: read
  # Read reviews and labels. Keep one comment, remove a refused label, and ask
  # owners to review a draft.
  pull_requests: write
  # Never used in a call. GitHub offers an App as the pinned source of a required
  # check only if it has this, and an unpinned check can be posted by any writer.
  statuses: write

default_events:
  - check_run            # buttons, re-runs, and the checks that coverage waits for
  - check_suite          # "Re-run all checks"
  - issue_comment        # /specwarrant commands
  - member               # a collaborator's access changed
  - membership           # a team's members changed
  - merge_group
  - organization         # someone joined or left
  - pull_request
  - pull_request_review
  - push                 # who pushed, and changes to the policy or CODEOWNERS
  - repository           # a rename, a transfer, or another default branch
  - team                 # a team, or its access, changed
  - team_add
  - workflow_run         # test reports are ready
