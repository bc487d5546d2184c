package config_test

import (
	"strings"
	"testing"
	"time"

	"specwarrant/config"
)

func loadSettings(t *testing.T, environ ...string) config.Settings {
	t.Helper()
	s, err := config.LoadSettings(environ)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestSettingsAreSafeByDefault(t *testing.T) {
	// Only what is passed counts.
	t.Setenv("SPECWARRANT_UNCONFIGURED", "ignore")
	s := loadSettings(t)
	if s.Unconfigured != "enforce" || s.Listen != "127.0.0.1:8080" || s.SweepInterval != time.Minute {
		t.Errorf("defaults: %+v", s)
	}
	if blank := loadSettings(t, "SPECWARRANT_LISTEN=", "SPECWARRANT_APP_ID= ",
		"SPECWARRANT_MODEL_BUDGET=", "SPECWARRANT_LOG_LEVEL=\r"); blank != s {
		t.Errorf("blank values: %+v", blank)
	}
}

func TestSettingsReadUntidyValues(t *testing.T) {
	clean := loadSettings(t, "SPECWARRANT_APP_ID=12", "SPECWARRANT_WEBHOOK_SECRET=a=b", "SPECWARRANT_LOG_FORMAT=json")
	untidy := loadSettings(t, "SPECWARRANT_APP_ID=1", "SPECWARRANT_APP_ID= 12\r",
		"SPECWARRANT_WEBHOOK_SECRET=a=b\n", "SPECWARRANT_LOG_FORMAT=JSON")
	if untidy != clean || clean.AppID != 12 || clean.WebhookSecret != "a=b" {
		t.Errorf("got %+v\nand %+v", untidy, clean)
	}
}

func TestAModelGetsOnlyItsOwnMakersKey(t *testing.T) {
	keys := []string{"ANTHROPIC_API_KEY=a", "OPENAI_API_KEY=o", "OTHER_API_KEY=x"}
	for settings, want := range map[string]string{
		"":                              "",
		"SPECWARRANT_MODEL=anthropic:m": "a",
		"SPECWARRANT_MODEL=openai:m":    "o",
		"SPECWARRANT_MODEL=other:m":     "",
		"SPECWARRANT_MODEL=openai:m SPECWARRANT_MODEL_API_KEY=own": "own",
	} {
		if got := loadSettings(t, append(strings.Fields(settings), keys...)...).ModelAPIKey; got != want {
			t.Errorf("%s: key %q, want %q", settings, got, want)
		}
	}
}

func TestAWrongSettingIsNamedWithoutItsValue(t *testing.T) {
	for settings, fix := range map[string]string{
		"SPECWARRANT_APP_ID=hunter2":                                     "a whole number",
		"SPECWARRANT_APP_ID=-1":                                          "a whole number",
		"SPECWARRANT_APP_ID=99999999999999999999":                        "a whole number",
		"SPECWARRANT_MODEL_PARALLEL=0":                                   "above 0",
		"SPECWARRANT_MODEL_TIMEOUT=hunter2":                              "such as 90s",
		"SPECWARRANT_SWEEP_INTERVAL=60":                                  "such as 90s",
		"SPECWARRANT_SWEEP_INTERVAL=1ms":                                 "at least 100ms",
		"SPECWARRANT_UNCONFIGURED=hunter2":                               "one of enforce, observe, ignore",
		"SPECWARRANT_PUBLIC_URL=hunter2.example.com":                     "such as https://",
		"SPECWARRANT_PUBLIC_URL=https://a:hunter2@%":                     "such as https://",
		"SPECWARRANT_PRIVATE_KEY=hunter2 SPECWARRANT_PRIVATE_KEY_FILE=k": "unset one",
	} {
		_, err := config.LoadSettings(strings.Fields(settings))
		if err == nil {
			t.Errorf("%s was accepted", settings)
			continue
		}
		name, _, _ := strings.Cut(settings, "=")
		if got := err.Error(); !strings.HasPrefix(got, name+" ") || !strings.Contains(got, fix) || strings.Contains(got, "hunter2") {
			t.Errorf("%s: %s", settings, got)
		}
	}
}
