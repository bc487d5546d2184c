package clients_test

import (
	"fmt"
	"strings"
)

const geminiModel = "gemini-2.5-pro"

// agent says how to run one program against the scripted model. In env and home, $URL is the model and $REPO the checkout.
type agent struct {
	name string
	// wiredAs is given to init's --agent.
	wiredAs string
	command []string
	env     []string
	// home holds the user's own settings, by path.
	home   map[string]string
	create func(path, content string) toolCall
}

func createWith(tool, pathKey, contentKey string) func(path, content string) toolCall {
	return func(path, content string) toolCall {
		return toolCall{name: tool, input: fmt.Sprintf(`{%q:%q,%q:%q}`, pathKey, path, contentKey, content)}
	}
}

// createByPatch puts a harmless file first, so that the hook must read past it.
func createByPatch(path, content string) toolCall {
	lines := "+" + strings.ReplaceAll(strings.TrimSuffix(content, "\n"), "\n", "\n+")
	patch := "*** Begin Patch\n*** Add File: notes.txt\n+A note\n*** Add File: " + path + "\n" + lines + "\n*** End Patch\n"
	return toolCall{name: "apply_patch", input: patch, isPatch: true}
}

func copilot(name, wiredAs string, create func(path, content string) toolCall, env ...string) agent {
	return agent{
		name: name, wiredAs: wiredAs, command: []string{"copilot", "-p", "go", "--allow-all-tools"}, create: create,
		env: append(env, "COPILOT_OFFLINE=true", "COPILOT_PROVIDER_BASE_URL=$URL/v1", "COPILOT_ALLOW_ALL=true"),
	}
}

var agents = []agent{
	{
		name: "claude", wiredAs: "claude", command: []string{"claude", "-p", "go", "--permission-mode", "acceptEdits"},
		env:    []string{"ANTHROPIC_BASE_URL=$URL", "ANTHROPIC_API_KEY=none", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1"},
		create: createWith("Write", "file_path", "content"),
	},
	// The first reads the file that the cloud agent reads too.
	copilot("copilot", "copilot", createWith("create", "path", "file_text"), "COPILOT_MODEL=scripted"),
	copilot("copilot_on_claude_settings", "claude", createWith("create", "path", "file_text"), "COPILOT_MODEL=scripted"),
	copilot("copilot_with_patches", "claude,copilot", createByPatch, "COPILOT_MODEL=gpt-5.5", "COPILOT_PROVIDER_WIRE_API=responses"),
	{
		name: "codex", wiredAs: "codex",
		command: []string{"codex", "exec", "--dangerously-bypass-hook-trust", "--sandbox", "workspace-write", "go"},
		home: map[string]string{".codex/config.toml": `model = "gpt-5.5"
model_provider = "scripted"
[model_providers.scripted]
name = "scripted"
base_url = "$URL/v1"
wire_api = "responses"
[projects."$REPO"]
trust_level = "trusted"
`},
		create: createByPatch,
	},
	{
		name: "gemini", wiredAs: "gemini", command: []string{"gemini", "-m", geminiModel, "--approval-mode", "auto_edit", "-p", "go"},
		env: []string{"GEMINI_API_KEY=none", "GOOGLE_GEMINI_BASE_URL=$URL"},
		home: map[string]string{
			".gemini/settings.json": `{"security": {"auth": {"selectedType": "gemini-api-key"}},
				"privacy": {"usageStatisticsEnabled": false}, "general": {"enableAutoUpdate": false}}`,
			".gemini/trustedFolders.json": `{"$REPO": "TRUST_FOLDER"}`,
		},
		create: createWith("write_file", "file_path", "content"),
	},
}
