package store

import (
	"log/slog"

	"github.com/sirupsen/logrus"
	logrusslog "github.com/sirupsen/logrus/hooks/slog"
)

// bridge sends River's log to the server's. What River calls information, such
// as its job counts every few seconds, is detail to an operator.
func bridge(log logrus.FieldLogger) *slog.Logger {
	entry := log.WithField("component", "river")
	out := slog.New(logrusslog.NewHandler(entry.Logger, &logrusslog.HandlerOptions{LevelMapper: func(level slog.Level) logrus.Level {
		switch {
		case level < slog.LevelInfo:
			return logrus.TraceLevel
		case level < slog.LevelWarn:
			return logrus.DebugLevel
		}
		return logrusslog.SlogLevel(level).Level()
	}}))
	for name, value := range entry.Data {
		out = out.With(name, value)
	}
	return out
}
