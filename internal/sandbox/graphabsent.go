package sandbox

import graphql "github.com/graph-gophers/graphql-go"

// absent answers for what the sandbox does not have, as GitHub does where a repository makes no use of it.
type absent struct{}

func (absent) AutoMergeRequest() *autoMergeNode { return nil }
func (absent) Milestone() *milestoneNode        { return nil }
func (absent) MaintainerCanModify() bool        { return false }
func (absent) IsMinimized() bool                { return false }
func (absent) MinimizedReason() *string         { return nil }
func (absent) ReactionGroups() *[]reactionNode  { return &[]reactionNode{} }

func (absent) Assignees(w Window) (*connection[*actorNode], error) { return none[*actorNode](w) }
func (absent) ProjectItems(w Window) (*connection[*projectItemNode], error) {
	return none[*projectItemNode](w)
}

func none[N any](w Window) (*connection[N], error) { return connect(w, nil, func(n N) N { return n }) }

// No value of these types is ever made. The GraphQL library needs them to check the schema.
type (
	autoMergeNode struct {
		AuthorEmail, CommitBody, CommitHeadline *string
		MergeMethod                             string
		EnabledAt                               *stamp
		EnabledBy                               *actorNode
	}
	milestoneNode struct {
		Number      wideInt
		Title       string
		Description *string
		DueOn       *stamp
	}
	reactionNode struct {
		Content string
		Users   struct{ TotalCount wideInt }
	}
	projectItemNode struct {
		ID      graphql.ID
		Project struct {
			ID    graphql.ID
			Title string
		}
		FieldValueByName func(struct{ Name string }) *projectValueNode
	}
	projectValueNode struct{ OptionID, Name *string }
	statusNode       struct {
		Context, State string
		TargetURL      *text
		CreatedAt      stamp
		Description    *string
		IsRequired     func(requiredArgs) bool
	}
	workflowRunNode struct {
		Event    string
		Workflow struct{ Name string }
	}
)

func (n *projectValueNode) ToProjectV2ItemFieldSingleSelectValue() (*projectValueNode, bool) {
	return n, true
}
