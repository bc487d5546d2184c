package store

import (
	"context"
	"log/slog"

	"github.com/sirupsen/logrus"
)

// bridge sends River's log to the server's. What River calls information, such
// as its job counts every few seconds, is detail to an operator.
func bridge(log logrus.FieldLogger) *slog.Logger {
	return slog.New(logrusHandler{entry: log.WithField("component", "river")})
}

type logrusHandler struct {
	entry *logrus.Entry
	group string
}

func logrusLevel(level slog.Level) logrus.Level {
	switch {
	case level >= slog.LevelError:
		return logrus.ErrorLevel
	case level >= slog.LevelWarn:
		return logrus.WarnLevel
	case level >= slog.LevelInfo:
		return logrus.DebugLevel
	}
	return logrus.TraceLevel
}

func (h logrusHandler) Enabled(_ context.Context, level slog.Level) bool {
	return h.entry.Logger.IsLevelEnabled(logrusLevel(level))
}

func (h logrusHandler) Handle(_ context.Context, r slog.Record) error {
	r.Attrs(func(a slog.Attr) bool {
		h = h.with(a)
		return true
	})
	h.entry.Log(logrusLevel(r.Level), r.Message)
	return nil
}

func (h logrusHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	for _, a := range attrs {
		h = h.with(a)
	}
	return h
}

func (h logrusHandler) WithGroup(name string) slog.Handler {
	h.group += name + "."
	return h
}

func (h logrusHandler) with(a slog.Attr) logrusHandler {
	h.entry = h.entry.WithField(h.group+a.Key, a.Value.Resolve().Any())
	return h
}
