package config

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/caarlos0/env/v11"

	"specwarrant/internal/format/text"
)

const settingPrefix = "SPECWARRANT_"

// Settings configure the server. Each is read from the environment variable
// named by SPECWARRANT_ and its env tag. The doc tag describes it, and the oneof
// tag lists its values where they are fixed.
type Settings struct {
	GitHubURL      string `env:"GITHUB_URL" envDefault:"https://github.com" doc:"The address of github.com, of a GitHub Enterprise Server, or of a GHE.com subdomain."`
	AppID          int64  `env:"APP_ID" doc:"The App's numeric id, from its settings page."`
	PrivateKey     string `env:"PRIVATE_KEY" doc:"The App's private key, as PEM text."`
	PrivateKeyFile string `env:"PRIVATE_KEY_FILE" doc:"A file that holds the App's private key, in place of SPECWARRANT_PRIVATE_KEY."`
	WebhookSecret  string `env:"WEBHOOK_SECRET" doc:"The secret with which GitHub signs webhooks. The server does not start without it."`
	ClientID       string `env:"CLIENT_ID" doc:"The App's client id, from its settings page. The pages need it."`
	ClientSecret   string `env:"CLIENT_SECRET" doc:"A client secret of the App, with which people sign in. Without one the pages are off."`

	Listen         string `env:"LISTEN" envDefault:"127.0.0.1:8080" doc:"The host and port to listen on. Use :8080 for every interface, as in a container."`
	Data           string `env:"DATA" envDefault:"specwarrant-data" doc:"The folder for the SQLite database and the signing key."`
	PublicURL      string `env:"PUBLIC_URL" doc:"The address at which GitHub and browsers reach this server."`
	DatabaseURL    string `env:"DATABASE_URL" doc:"A PostgreSQL URL, to use in place of SQLite. Replicas need it."`
	SigningKeyFile string `env:"SIGNING_KEY_FILE" doc:"A PEM file with the Ed25519 key that signs warrants, followed by any retired keys. PostgreSQL needs it, the same on every replica."`

	Unconfigured  string        `env:"UNCONFIGURED" envDefault:"enforce" oneof:"enforce observe ignore" doc:"What to do in a repository that has no policy. If it is unset, a choice made on the setup page comes before the default."`
	WriteBack     string        `env:"WRITE_BACK" envDefault:"true" oneof:"true false" doc:"With false the App commits nothing, whatever a policy or floor says, and needs only to read code. If it is unset, a choice made on the setup page comes before the default."`
	SweepInterval time.Duration `env:"SWEEP_INTERVAL" envDefault:"1m" doc:"The time between searches for missed webhooks. A large installation is searched in turns, at about ten GraphQL points each."`
	LogLevel      string        `env:"LOG_LEVEL" envDefault:"info" oneof:"trace debug info warn error" doc:"The least severe level that is logged."`
	LogFormat     string        `env:"LOG_FORMAT" envDefault:"text" oneof:"text json" doc:"The form of log lines."`

	WritesPerMinute int `env:"WRITES_PER_MINUTE" envDefault:"80" doc:"The writes that this server may make for one installation in a minute. With replicas, divide GitHub's limit among them."`
	WritesPerHour   int `env:"WRITES_PER_HOUR" envDefault:"500" doc:"The same for an hour. Neither applies where GitHub reports no rate limits."`

	Model         string        `env:"MODEL" doc:"The model reviewer, as anthropic:NAME or openai:NAME. Without one, a human judges coverage."`
	ModelURL      string        `env:"MODEL_URL" doc:"The model's endpoint, in place of its maker's."`
	ModelAPIKey   string        `env:"MODEL_API_KEY" doc:"The model's API key. Without it, ANTHROPIC_API_KEY or OPENAI_API_KEY is used."`
	ModelBudget   int64         `env:"MODEL_BUDGET" envDefault:"2000000" doc:"The tokens that one pull request may spend. One read from the cache counts as a tenth."`
	ModelParallel int           `env:"MODEL_PARALLEL" envDefault:"4" doc:"How many criteria one server has judged at once."`
	ModelTimeout  time.Duration `env:"MODEL_TIMEOUT" envDefault:"5m" doc:"The time allowed for one criterion."`
	ModelTurns    int           `env:"MODEL_MAX_TURNS" envDefault:"12" doc:"The requests to the model allowed for one criterion."`

	ModelMaxOutput  int64  `env:"MODEL_MAX_OUTPUT" envDefault:"8192" doc:"The tokens allowed for one answer, reasoning included."`
	ModelEffort     string `env:"MODEL_EFFORT" envDefault:"auto" oneof:"auto none minimal low medium high xhigh max" doc:"How hard the model thinks. With auto, that is left to the model."`
	ModelAPI        string `env:"MODEL_API" envDefault:"auto" oneof:"auto responses chat" doc:"The API for openai:NAME. With auto, it is Responses for OpenAI and Azure, and Chat Completions for other servers."`
	ModelLimitField string `env:"MODEL_LIMIT_FIELD" envDefault:"max_completion_tokens" oneof:"max_completion_tokens max_tokens" doc:"The name under which Chat Completions is sent the output limit. Ollama heeds only max_tokens."`
	ModelKeyHeader  string `env:"MODEL_KEY_HEADER" envDefault:"auto" oneof:"auto authorization api-key x-api-key" doc:"The header that carries the key. With auto, it is a bearer token except where Azure wants another."`

	MirrorWebhookURL    string `env:"MIRROR_WEBHOOK_URL" doc:"An address that is sent each change of a claim's state."`
	MirrorWebhookSecret string `env:"MIRROR_WEBHOOK_SECRET" doc:"The Standard Webhooks secret, in base64, that signs those requests."`
	MirrorMCPURL        string `env:"MIRROR_MCP_URL" doc:"A tracker's MCP endpoint, which is told of the same changes."`
	MirrorMCPToken      string `env:"MIRROR_MCP_TOKEN" doc:"The bearer token for that endpoint."`
}

// LoadSettings reads settings from "NAME=value" pairs, as os.Environ gives
// them, and reads no file. An empty value counts as unset. An error is one line
// that names the variable, and never repeats a value, which may be a secret.
func LoadSettings(environ []string) (Settings, error) {
	vars := env.ToMap(environ)
	for name, value := range vars {
		// Secrets from files and lines from Windows end in stray line breaks.
		vars[name] = strings.TrimSpace(value)
	}
	// env takes an empty map to mean the process's own environment.
	vars[settingPrefix] = ""
	s, err := env.ParseAsWithOptions[Settings](env.Options{Prefix: settingPrefix, Environment: vars})
	if bad, ok := errors.AsType[env.ParseError](err); ok {
		field, _ := reflect.TypeFor[Settings]().FieldByName(bad.Name)
		return Settings{}, settingError(field)
	}
	if err != nil {
		return Settings{}, err
	}
	for field, value := range reflect.ValueOf(&s).Elem().Fields() {
		if !tidySetting(field, value) {
			return Settings{}, settingError(field)
		}
	}
	if s.PrivateKey != "" && s.PrivateKeyFile != "" {
		return Settings{}, errors.New("SPECWARRANT_PRIVATE_KEY and SPECWARRANT_PRIVATE_KEY_FILE are both set; unset one")
	}
	if s.PublicURL != "" && !text.IsWebURL(s.PublicURL) {
		return Settings{}, errors.New("SPECWARRANT_PUBLIC_URL must be an address such as https://specwarrant.example.com")
	}
	if s.SweepInterval < minSweepInterval {
		return Settings{}, fmt.Errorf("SPECWARRANT_SWEEP_INTERVAL must be at least %s", minSweepInterval)
	}
	if maker, _, _ := strings.Cut(strings.ToUpper(s.Model), ":"); s.ModelAPIKey == "" && (maker == "ANTHROPIC" || maker == "OPENAI") {
		s.ModelAPIKey = vars[maker+"_API_KEY"]
	}
	return s, nil
}

const minSweepInterval = 100 * time.Millisecond

// tidySetting puts a choice in lower case, and reports whether a value is in range.
func tidySetting(field reflect.StructField, value reflect.Value) bool {
	if choices := strings.Fields(field.Tag.Get("oneof")); len(choices) > 0 {
		value.SetString(strings.ToLower(value.String()))
		return slices.Contains(choices, value.String())
	}
	if value.CanInt() {
		unset := value.Int() == 0 && field.Tag.Get("envDefault") == ""
		return value.Int() > 0 || unset
	}
	return true
}

func settingError(field reflect.StructField) error {
	want := "a whole number above 0"
	if choices := strings.Fields(field.Tag.Get("oneof")); len(choices) > 0 {
		want = "one of " + strings.Join(choices, ", ")
	} else if field.Type == reflect.TypeFor[time.Duration]() {
		want = "a duration above 0, such as 90s or 5m"
	}
	return fmt.Errorf("%s%s must be %s", settingPrefix, field.Tag.Get("env"), want)
}
