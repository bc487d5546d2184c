package js

// The tests of the command import this package, and so are outside it.
var (
	NodeModules = nodeModules
	Must        = must
	Git         = git
)
