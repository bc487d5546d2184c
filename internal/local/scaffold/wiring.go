package scaffold

import (
	"fmt"
	"io/fs"
	"slices"
	"strings"
)

const (
	// bareCommand fails where the binary is missing, and Copilot then denies every edit.
	bareCommand = "specwarrant hook"
	// shellCommand lets a teammate who lacks the binary work.
	shellCommand      = "command -v specwarrant >/dev/null || exit 0; specwarrant hook"
	powerShellCommand = "if (Get-Command specwarrant -ErrorAction Ignore) { specwarrant hook; exit $LASTEXITCODE }; exit 0"
)

// agent says how to add the hook to one coding agent's settings.
type agent struct {
	name, title string
	// signs are paths that show that a repository uses the agent. A folder's ends in a slash.
	signs []string
	// file holds the settings, and starts as blank. The entry goes in the list that the keys lead to.
	file, blank    string
	keys           []string
	entry          string
	allowsComments bool
	// note says what its users must still do.
	note string
}

func matcherEntry(matcher string) string {
	return fmt.Sprintf(`{"matcher":%q,"hooks":[{"type":"command","command":%q}]}`, matcher, shellCommand)
}

func knownAgents() []agent {
	return []agent{
		{
			name: "claude", title: "Claude Code",
			file: ".claude/settings.json", blank: "{}", keys: []string{"hooks", "PreToolUse"},
			entry: matcherEntry("Write|Edit|MultiEdit|NotebookEdit"),
		},
		{
			name: "copilot", title: "Copilot",
			signs: []string{
				".github/copilot-instructions.md", ".github/workflows/copilot-setup-steps.yml",
				".github/copilot/", ".github/instructions/", ".github/agents/", ".github/hooks/",
			},
			file: ".github/hooks/specwarrant.json", blank: `{"version":1}`, keys: []string{"hooks", "preToolUse"},
			entry: fmt.Sprintf(`{"type":"command","matcher":"create|edit|str_replace_editor|apply_patch","bash":%q,"powershell":%q}`,
				shellCommand, powerShellCommand),
			note: "Copilot's cloud agent runs the hook only if .github/workflows/copilot-setup-steps.yml installs specwarrant.",
		},
		{
			name: "codex", title: "Codex", signs: []string{".codex/"},
			file: ".codex/hooks.json", blank: "{}", keys: []string{"hooks", "PreToolUse"},
			entry: matcherEntry("apply_patch"),
			note:  "Codex runs the hook only once each user has trusted it.",
		},
		{
			name: "gemini", title: "Gemini CLI", signs: []string{".gemini/", "GEMINI.md"},
			file: ".gemini/settings.json", blank: "{}", keys: []string{"hooks", "BeforeTool"}, allowsComments: true,
			entry: matcherEntry("write_file|replace"),
			note:  "Gemini CLI reads AGENTS.md only if GEMINI.md has the line @AGENTS.md.",
		},
		{
			name: "cursor", title: "Cursor", signs: []string{".cursor/", ".cursorrules"},
			file: ".cursor/hooks.json", blank: `{"version":1}`, keys: []string{"hooks", "preToolUse"},
			// Cursor may take an empty answer for a broken one.
			entry: fmt.Sprintf(`{"matcher":"Write|StrReplace|Delete","command":%q}`,
				`command -v specwarrant >/dev/null || { echo '{"permission":"allow"}'; exit 0; }; specwarrant hook`),
		},
		{
			name: "kiro", title: "Kiro", signs: []string{".kiro/"},
			file: ".kiro/hooks/specwarrant.json", blank: `{"version":"v1"}`, keys: []string{"hooks"},
			entry: fmt.Sprintf(`{"name":"specwarrant","trigger":"PreToolUse","matcher":"fs_write|str_replace|fs_append|delete_file",`+
				`"action":{"type":"command","command":%q}}`, shellCommand),
		},
	}
}

// AgentNames lists what Options.Agents may hold.
func AgentNames() (names []string) {
	for _, a := range knownAgents() {
		names = append(names, a.name)
	}
	return names
}

// chooseAgents returns the agents that are named. With no names it returns those that the repository
// shows signs of, and Claude Code, which needs no file there.
func chooseAgents(repo fs.FS, names []string) ([]agent, error) {
	var named []string
	for _, name := range names {
		known := strings.ToLower(strings.TrimSpace(name))
		if !slices.Contains(AgentNames(), known) {
			return nil, fmt.Errorf("there is no agent %q; choose from %s", name, strings.Join(AgentNames(), ", "))
		}
		named = append(named, known)
	}
	present := func(sign string) bool {
		path, isFolder := strings.CutSuffix(sign, "/")
		info, err := fs.Stat(repo, path)
		return err == nil && info.IsDir() == isFolder
	}
	return slices.DeleteFunc(knownAgents(), func(a agent) bool {
		if len(named) > 0 {
			return !slices.Contains(named, a.name)
		}
		return a.signs != nil && !slices.ContainsFunc(a.signs, present)
	}), nil
}
