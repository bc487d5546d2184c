// Package layout is what the server's pages share: the frame, the base styles,
// the security headers, paging and the words for times.
package layout

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"html/template"
	"io/fs"
	"net/http"
	"sync"
)

//go:embed frame.html base.css problem.html
var shared embed.FS

// Section is an entry of the navigation bar.
type Section string

// The sections.
const (
	Inbox Section = "inbox"
	Specs Section = "specs"
)

// Frame is what surrounds a page's content.
type Frame struct {
	Title string
	// Login is empty when nobody is signed in, which hides the navigation bar.
	Login   string
	Section Section
}

// Page renders one kind of page from a T.
type Page[T any] struct {
	template *template.Template
	style    template.CSS
	policy   string
}

// New parses the *.html and *.css files at the top of files. One template must be named
// "content", and gets the T. Templates can use "time", which takes a time.Time, and "pager",
// which takes a Pager, and can call count, as in {{count 3 "spec" "specs"}}, and span, which takes a duration.
//
// The files are part of the program, so New panics if they do not parse. Call it when
// the server starts and not from a package variable, which every command would pay for.
func New[T any](files fs.FS, funcs template.FuncMap) *Page[T] {
	t := template.New("frame.html").Funcs(template.FuncMap{"count": Count, "span": Span}).Funcs(funcs)
	t = template.Must(template.Must(t.ParseFS(shared, "frame.html")).ParseFS(files, "*.html"))
	return newPage[T](t, shared, files)
}

// newPage puts the styles in the page, and allows them by their hash. A page is then one
// request, and cannot meet the styles of another release while replicas are upgraded.
func newPage[T any](t *template.Template, styles ...fs.FS) *Page[T] {
	var style []byte
	for _, files := range styles {
		for _, name := range must(fs.Glob(files, "*.css")) {
			style = append(style, must(fs.ReadFile(files, name))...)
		}
	}
	// A browser hashes the text after it has turned a Windows checkout's line ends into plain ones.
	style = bytes.ReplaceAll(style, []byte("\r\n"), []byte("\n"))
	hash := sha256.Sum256(style)
	return &Page[T]{
		template: t,
		style:    template.CSS(style),
		policy: "default-src 'none'; style-src 'sha256-" + base64.StdEncoding.EncodeToString(hash[:]) + "'; " +
			"img-src data:; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// Render writes the whole page or, if its template fails, a plain error. It returns the fault for the log.
func (p *Page[T]) Render(w http.ResponseWriter, status int, frame Frame, content T) error {
	var body bytes.Buffer
	err := p.template.Execute(&body, struct {
		Frame
		Style   template.CSS
		Content T
	}{frame, p.style, content})
	if err != nil {
		http.Error(w, "This page could not be drawn. The server's log has the cause.", http.StatusInternalServerError)
		return err
	}
	header := w.Header()
	header.Set("Content-Type", "text/html; charset=utf-8")
	header.Set("Content-Security-Policy", p.policy)
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Referrer-Policy", "same-origin")
	// Otherwise the Back button would show a page after sign-out.
	header.Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	_, err = body.WriteTo(w)
	return err
}

// Problem is a page that says what went wrong, and the way on.
type Problem struct {
	Status int
	Title  string
	// Text holds paragraphs.
	Text []string
	// Link and LinkText, if set, make a button.
	Link, LinkText string
}

// NotFound is the one answer for what does not exist and for what the viewer may not see.
func NotFound() Problem {
	return Problem{
		Status: http.StatusNotFound, Title: "Not found", Link: "/", LinkText: "Go to the inbox",
		Text: []string{"There is nothing at this address, or your GitHub account cannot read it."},
	}
}

// Failed is the answer when the server cannot read its own data.
func Failed() Problem {
	return Problem{
		Status: http.StatusInternalServerError, Title: "This page could not be read", Link: "/", LinkText: "Go to the inbox",
		Text: []string{"Try again in a moment. If this goes on, the server's log has the cause."},
	}
}

var problemPage = sync.OnceValue(func() *Page[Problem] {
	t := template.New("frame.html").Funcs(template.FuncMap{"count": Count, "span": Span})
	return newPage[Problem](template.Must(t.ParseFS(shared, "frame.html", "problem.html")), shared)
})

// Render writes the problem. The login is empty when nobody is signed in.
func (p Problem) Render(w http.ResponseWriter, login string) error {
	return problemPage().Render(w, p.Status, Frame{Title: p.Title, Login: login}, p)
}
