package server

import (
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"strings"

	"github.com/rs/zerolog"
	"github.com/sirupsen/logrus"

	"specwarrant/config"
	"specwarrant/internal/format/text"
)

// NewLog returns a log with the settings' level and format.
func NewLog(s config.Settings, out io.Writer) (*logrus.Logger, error) {
	level, err := logrus.ParseLevel(s.LogLevel)
	if err != nil {
		return nil, fmt.Errorf("SPECWARRANT_LOG_LEVEL: %w", err)
	}
	l := logrus.New()
	l.SetOutput(out)
	l.SetLevel(level)
	l.SetFormatter(&logrus.TextFormatter{FullTimestamp: true})
	if s.LogFormat == "json" {
		l.SetFormatter(&logrus.JSONFormatter{})
	}
	l.AddHook(escapeControls{})
	return l, nil
}

// escapeControls keeps a title or an error that quotes a pull request from acting on the operator's terminal.
type escapeControls struct{}

func (escapeControls) Levels() []logrus.Level { return logrus.AllLevels }

func (escapeControls) Fire(e *logrus.Entry) error {
	e.Message = text.EscapeControls(e.Message)
	if err, ok := e.Data[logrus.ErrorKey].(error); ok {
		e.Data[logrus.ErrorKey] = text.EscapeControls(err.Error())
	}
	return nil
}

type writerFunc func(p []byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

// stdLog serves the libraries that report errors to the standard logger.
func stdLog(to logrus.FieldLogger) *log.Logger {
	return log.New(writerFunc(func(p []byte) (int, error) {
		to.Warn(strings.TrimSpace(string(p)))
		return len(p), nil
	}), "", 0)
}

// withZerolog passes on what go-githubapp logs, which it does through the
// request's context. Its line for each webhook counts as detail.
func withZerolog(next http.Handler, to logrus.FieldLogger) http.Handler {
	entry := to.WithField("component", "webhook")
	bridge := zerolog.New(writerFunc(func(p []byte) (int, error) {
		var fields logrus.Fields
		if err := json.Unmarshal(p, &fields); err != nil {
			return 0, err
		}
		level, message := logrus.WarnLevel, fields[zerolog.MessageFieldName]
		if name := fields[zerolog.LevelFieldName]; name == zerolog.LevelInfoValue || name == zerolog.LevelDebugValue {
			level = logrus.DebugLevel
		}
		delete(fields, zerolog.MessageFieldName)
		delete(fields, zerolog.LevelFieldName)
		entry.WithFields(fields).Log(level, message)
		return len(p), nil
	})).Level(zerolog.DebugLevel)
	if !entry.Logger.IsLevelEnabled(logrus.DebugLevel) {
		bridge = bridge.Level(zerolog.WarnLevel)
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		next.ServeHTTP(w, r.WithContext(bridge.WithContext(r.Context())))
	})
}
