package setup

import (
	"bytes"
	_ "embed"
	"errors"
	"html/template"
	"net/http"
	"strconv"
	"sync"

	"github.com/sirupsen/logrus"
)

var (
	//go:embed page.html
	pageSource string
	pages      = sync.OnceValue(func() *template.Template { return template.Must(template.New("").Parse(pageSource)) })
)

// secured sets the headers and the limit that every setup page has.
func secured(serve http.HandlerFunc) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Referrer-Policy", "no-referrer")
		w.Header().Set("Cache-Control", "no-store")
		w.Header().Set("Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'")
		r.Body = http.MaxBytesReader(w, r.Body, maxForm)
		serve(w, r)
	})
}

// writer sends pages.
type writer struct{ log logrus.FieldLogger }

func (out writer) problem(w http.ResponseWriter, status int, title, advice string) {
	out.render(w, status, "problem", struct{ Title, Advice string }{title, advice})
}

func (out writer) render(w http.ResponseWriter, status int, name string, view any) {
	var page bytes.Buffer
	if err := pages().ExecuteTemplate(&page, name, view); err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	out.send(w, status, page.Bytes())
}

// send has put the whole reply on the wire when it returns, so the server may close.
func (out writer) send(w http.ResponseWriter, status int, body []byte) {
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	w.WriteHeader(status)
	_, err := w.Write(body)
	if err := errors.Join(err, http.NewResponseController(w).Flush()); err != nil {
		out.log.WithError(err).Debug("a client left before its answer")
	}
}
