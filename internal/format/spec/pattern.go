package spec

import (
	"regexp"
	"sync"
)

// pattern compiles its expression at first use. Compiling all of this
// package's at start-up would take half the time that the hook is allowed.
type pattern func() *regexp.Regexp

func lazy(expr string) pattern {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expr) })
}
