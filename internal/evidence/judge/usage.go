package judge

import (
	"fmt"
	"strings"
	"unicode"
)

// usage is a server's count of one turn's tokens. input includes those read from the cache or written to it.
type usage struct{ input, cacheRead, cacheWrite, output int64 }

// cost weighs cached tokens as the makers price them for their current models:
// a read at a tenth of a fresh token, and a write at a quarter more.
func (u usage) cost() int64 {
	read, written := max(u.cacheRead, 0), max(u.cacheWrite, 0)
	return max(u.input-read-written, 0) + (read+9)/10 + written + written/4 + max(u.output, 0)
}

// contextWatch notices a server that drops part of a conversation and answers
// all the same, as Ollama does when its context is full. The only sign is a
// count of the prompt that is too low.
type contextWatch struct {
	// least is the fewest tokens that the conversation can have.
	least int64
	// written is all that the model has written. A server may rightly leave its earlier reasoning out.
	written int64
}

// add notes text that is about to be sent. Tokenizers seldom join two words, so three tokens for four words is a safe floor.
func (w *contextWatch) add(text string) {
	var words int64
	for range strings.FieldsFuncSeq(text, func(r rune) bool { return !unicode.In(r, unicode.L, unicode.M, unicode.N) }) {
		words++
	}
	w.least += words * 3 / 4
}

// check takes a turn's usage, and an estimate of its prompt that leaves the tools out and so runs low.
func (w *contextWatch) check(u usage, estimated int64) error {
	// A prompt that was cut to fit has just the size of the context, which is a round number.
	cutToFit := w.written == 0 && u.input%1024 == 0 && u.input < estimated
	if u.input > 0 && (u.input < w.least || cutToFit) {
		return fmt.Errorf("the model's server dropped part of the prompt, and counted only %d tokens; "+
			"give it a larger context (for Ollama, set OLLAMA_CONTEXT_LENGTH)", u.input)
	}
	// The 2% allow for a gateway whose servers lay a prompt out differently.
	w.least = max(w.least, u.input-u.input/50-w.written)
	w.written += max(u.output, 0)
	return nil
}
