package browser_test

// signIn opens one of the App's pages in a tab that has no session, and signs in as a person of the sandbox.
func (b tab) signIn(page, login string) {
	b.t.Helper()
	b.open(page)
	b.press("Sign in with GitHub")
	b.press(login)
}
