package github

import (
	"fmt"
	"strings"
)

// The GraphQL documents. Each carries only the fragments that it uses, since
// GitHub refuses an unused one.

const actorFragment = `
fragment actor on Actor {
  __typename login
  ... on User { databaseId }
  ... on Bot { databaseId }
  ... on Mannequin { databaseId }
}`

const nameFragment = `
fragment name on Repository { databaseId name owner { login } }`

const repoFragments = `
fragment repo on Repository { ...name url defaultBranchRef { name target { oid } } }
fragment floor on Repository {
  ...name
  nested: object(expression: "HEAD:` + floorNested + `") { __typename oid }
  top: object(expression: "HEAD:` + floorTop + `") { __typename oid }
}` + nameFragment

const floorField = `floor: repository(owner: $owner, name: ".github", followRenames: false) { ...floor }`

const itemTypes = `[PULL_REQUEST_REVIEW, REVIEW_DISMISSED_EVENT, LABELED_EVENT, UNLABELED_EVENT,
    ISSUE_COMMENT, BASE_REF_CHANGED_EVENT, AUTOMATIC_BASE_CHANGE_SUCCEEDED_EVENT]`

// stampFragment comes first in a pull request's fields. If the pull request changes
// during the read, the stamp is then the older part, and a sweep reads it again.
const stampFragment = `
fragment stamp on PullRequest {
  number headRefOid baseRefName baseRef { target { oid } } body isDraft updatedAt` + stackSelection + latestSelection + `
}`

const latestSelection = `
  latest: timelineItems(last: 1, itemTypes: ` + itemTypes + `) {
    totalCount
    nodes {
      ... on PullRequestReview { id }
      ... on ReviewDismissedEvent { id }
      ... on LabeledEvent { id }
      ... on UnlabeledEvent { id }
      ... on IssueComment { id }
      ... on BaseRefChangedEvent { id }
      ... on AutomaticBaseChangeSucceededEvent { id }
    }
  }`

const listedFragment = `
fragment listed on PullRequest { ...stamp` + queuedSelection + ` }` + stampFragment

const timelineFragment = `
fragment timeline on PullRequest {
  timelineItems(first: 100, after: $cursor, itemTypes: ` + itemTypes + `) {
    pageInfo { hasNextPage endCursor }
    nodes {
      __typename
      ... on PullRequestReview { fullDatabaseId state body submittedAt lastEditedAt author { ...actor } commit { oid } }
      ... on ReviewDismissedEvent {
        createdAt actor { ...actor } previousReviewState dismissalMessage review { fullDatabaseId } pullRequestCommit { id }
      }
      ... on LabeledEvent { id createdAt actor { ...actor } label { name } }
      ... on UnlabeledEvent { id createdAt actor { ...actor } label { name } }
      ... on IssueComment { fullDatabaseId createdAt lastEditedAt body viewerDidAuthor author { ...actor } }
      ... on BaseRefChangedEvent { createdAt actor { ...actor } }
      ... on AutomaticBaseChangeSucceededEvent { createdAt actor { ...actor } }
    }
  }
}` + actorFragment

const headFragment = `
fragment head on Commit {
  oid
  checkSuites(first: 50, filterBy: {appId: $app}) {
    pageInfo { hasNextPage }
    nodes {
      checkRuns(first: 100, filterBy: {checkType: LATEST}) {
        pageInfo { hasNextPage }
        nodes { databaseId name status conclusion externalId }
      }
    }
  }
  associatedPullRequests(first: 100, after: $cursor) {
    pageInfo { hasNextPage endCursor }
    nodes { number state headRefOid baseRefName repository { databaseId } }
  }
}`

const pullQuery = `query Pull($owner: String!, $name: String!, $number: Int!, $app: Int!, $cursor: String) {
  repository(owner: $owner, name: $name) {
    ...repo
    pullRequest(number: $number) {
      ...stamp
      url title state isCrossRepository headRefName baseRefOid createdAt lastEditedAt mergedAt
      author { ...actor }
      editor { ...actor }
      mergedBy { ...actor }
      mergeCommit { oid }
      headRepository { ...name }
      labels(first: 100) { pageInfo { hasNextPage } nodes { name } }
      reviewRequests(first: 100) {
        nodes { requestedReviewer { ... on User { login } ... on Team { combinedSlug } } }
      }
      ...timeline
      commits(last: 1) { nodes { commit { ...head } } }
    }
  }
  ` + floorField + `
}` + repoFragments + stampFragment + timelineFragment + headFragment

const timelineQuery = `query Timeline($owner: String!, $name: String!, $number: Int!, $cursor: String) {
  repository(owner: $owner, name: $name) { pullRequest(number: $number) { ...timeline } }
}` + timelineFragment

const headQuery = `query Head($owner: String!, $name: String!, $head: GitObjectID!, $app: Int!, $cursor: String) {
  repository(owner: $owner, name: $name) { object(oid: $head) { ...head } }
}` + headFragment

const openPullsQuery = `query OpenPulls($owner: String!, $name: String!, $first: Int!, $cursor: String) {
  repository(owner: $owner, name: $name) {
    ...repo
    pullRequests(first: $first, after: $cursor, states: [OPEN]) {
      pageInfo { hasNextPage endCursor }
      nodes { ...listed }
    }
  }
  ` + floorField + `
}` + repoFragments + listedFragment

// chosenPullsQuery asks for pull requests by number. Each has the alias pullAlias(number).
func chosenPullsQuery(numbers []int) string {
	var fields strings.Builder
	for _, number := range numbers {
		fmt.Fprintf(&fields, "    %s: pullRequest(number: %d) { state ...listed }\n", pullAlias(number), number)
	}
	return `query ChosenPulls($owner: String!, $name: String!) {
  repository(owner: $owner, name: $name) { ...repo }
  chosen: repository(owner: $owner, name: $name) {
` + fields.String() + `  }
  ` + floorField + `
}` + repoFragments + listedFragment
}

func pullAlias(number int) string { return fmt.Sprintf("p%d", number) }

const mergeQueueQuery = `query MergeQueue($owner: String!, $name: String!, $branch: String!, $cursor: String) {
  repository(owner: $owner, name: $name) {
    mergeQueue(branch: $branch) {
      entries(first: 100, after: $cursor) {
        pageInfo { hasNextPage endCursor }
        nodes { position headCommit { oid } pullRequest { number headRefOid } }
      }
    }
  }
}`

const reviewsQuery = `query Reviews($owner: String!, $name: String!, $number: Int!, $cursor: String) {
  repository(owner: $owner, name: $name) {
    pullRequest(number: $number) {
      items: reviews(first: 100, after: $cursor) {
        pageInfo { hasNextPage endCursor }
        nodes { __typename fullDatabaseId state body submittedAt lastEditedAt author { ...actor } commit { oid } }
      }
    }
  }
}` + actorFragment

const commentsQuery = `query Comments($owner: String!, $name: String!, $number: Int!, $cursor: String) {
  repository(owner: $owner, name: $name) {
    pullRequest(number: $number) {
      items: comments(first: 100, after: $cursor) {
        pageInfo { hasNextPage endCursor }
        nodes { __typename fullDatabaseId createdAt lastEditedAt body viewerDidAuthor author { ...actor } }
      }
    }
  }
}` + actorFragment

const lastEditQuery = `query LastEdit($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) { pullRequest(number: $number) { lastEditedAt editor { ...actor } } }
}` + actorFragment

const viewerQuery = `query Viewer { viewer { databaseId } }`

const commitMutation = `mutation Commit($input: CreateCommitOnBranchInput!) {
  createCommitOnBranch(input: $input) { commit { oid message } }
}`

// blobsQuery asks for n blobs. Blob i has the variable and the alias blobAlias(i).
func blobsQuery(n int, ofEach string) string {
	var params, fields strings.Builder
	for i := range n {
		fmt.Fprintf(&params, ", $%s: GitObjectID!", blobAlias(i))
		fmt.Fprintf(&fields, "    %[1]s: object(oid: $%[1]s) { ...blob }\n", blobAlias(i))
	}
	return `query Blobs($owner: String!, $name: String!` + params.String() + `) {
  repository(owner: $owner, name: $name) {
` + fields.String() + `  }
}
fragment blob on Blob { ` + ofEach + ` }`
}

func blobAlias(i int) string { return fmt.Sprintf("b%d", i) }
