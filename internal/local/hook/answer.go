package hook

import "errors"

// dialect is the form in which an agent wants its answer.
type dialect int

const (
	// claudeCode is also that of Codex and Kiro, and of a call that cannot be read.
	claudeCode dialect = iota
	copilot
	cursor
	gemini
)

// dialect is told from the call, and not from a flag, because Copilot and Cursor also run the hook in Claude Code's settings.
func (c call) dialect(a arguments) dialect {
	hasClaudeName := c.Tool == "Write" || c.Tool == "Edit"
	switch {
	case c.CursorVersion != "" || c.CursorRoots != nil:
		return cursor
	case c.Event == "BeforeTool":
		return gemini
	case c.CopilotTool != "":
		return copilot
	case hasClaudeName && a.FilePath == "" && (c.Timestamp != nil || a.Path != "" || a.Patch != ""):
		return copilot
	}
	return claudeCode
}

// Answer is what to tell the agent.
type Answer struct {
	// Reply goes to standard output as JSON, unless it is zero.
	Reply Reply
	// Warning is about an edit that goes ahead.
	Warning string
	// Err blocks the edit by exit code 2, with its text on standard error.
	Err error
}

// Reply holds the fields that the agents read. Each agent is sent only its own.
type Reply struct {
	Claude claudeReply `json:"hookSpecificOutput,omitzero"`
	decision
	CursorPermission string `json:"permission,omitempty"`
	CursorToUser     string `json:"user_message,omitempty"`
	CursorToModel    string `json:"agent_message,omitempty"`
	GeminiToUser     string `json:"systemMessage,omitempty"`
}

type claudeReply struct {
	Event string `json:"hookEventName"`
	decision
}

type decision struct {
	Decision string `json:"permissionDecision,omitempty"`
	Reason   string `json:"permissionDecisionReason,omitempty"`
	Context  string `json:"additionalContext,omitempty"`
}

const preToolUse = "PreToolUse"

// block refuses in the way that shows the model the reason. After exit code 2, Copilot shows it only the code.
func (d dialect) block(err error) Answer {
	if _, refused := errors.AsType[*Refusal](err); !refused {
		err = errors.New("the hook could not judge this edit, so it is blocked: " + err.Error())
	}
	deny := decision{Decision: "deny", Reason: "specwarrant: " + err.Error()}
	reply := Reply{Claude: claudeReply{preToolUse, deny}}
	switch d {
	case copilot:
		reply.decision = deny
	case cursor:
		reply.CursorPermission, reply.CursorToUser, reply.CursorToModel = "deny", deny.Reason, deny.Reason
	default:
		return Answer{Err: err}
	}
	return Answer{Reply: reply}
}

// allow gives no decision where an agent needs none, so that the user's own permissions still apply to the edit.
func (d dialect) allow(warning string) Answer {
	answer := Answer{Warning: warning}
	switch {
	case d == cursor:
		answer.Reply = Reply{CursorPermission: "allow", CursorToModel: warning}
	case d == gemini:
		answer.Reply.GeminiToUser = warning
	case warning != "":
		answer.Reply.Claude = claudeReply{preToolUse, decision{Context: warning}}
	}
	return answer
}
