package scenarios

import (
	"context"
	"flag"
	"path/filepath"
	"testing"

	"specwarrant/internal/facts"
	"specwarrant/internal/sandbox/golden"
)

var record = flag.Bool("record", false, "rewrite the gate's golden decisions with those that the scenarios make")

// recording returns the context for a script's App. Under -record, the App's decisions are saved when the script passes.
func recording(t testing.TB, group string) context.Context {
	// The corpus holds other people's specs, which may not be copied into this repository.
	// The month's script is played twice under one name.
	if !*record || group == "corpus" || group == "month" {
		return t.Context()
	}
	var recorder golden.Recorder
	t.Cleanup(func() {
		if t.Failed() {
			return
		}
		name := group + "-" + filepath.Base(t.Name()) + golden.Ext
		if err := recorder.Save(filepath.Join("..", "..", "gate", "testdata", "golden", name)); err != nil {
			t.Error(err)
		}
	})
	return facts.WithObserver(t.Context(), recorder.Add)
}
