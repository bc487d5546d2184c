package page

import (
	"bytes"
	"html"
	"html/template"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/renderer"
	htmlrenderer "github.com/yuin/goldmark/renderer/html"
	"github.com/yuin/goldmark/util"
)

var gfm = goldmark.New(
	goldmark.WithExtensions(extension.GFM),
	goldmark.WithRendererOptions(htmlrenderer.WithHardWraps(), renderer.WithNodeRenderers(util.Prioritized(htmlAsText{}, 0))),
)

// markdown renders anyone's text. A template must put the result in a div of
// its own, outside any details element, so that unbalanced tags stay inside.
func markdown(source string) (template.HTML, error) {
	var out bytes.Buffer
	err := gfm.Convert([]byte(source), &out)
	return template.HTML(out.String()), err
}

// htmlAsText shows HTML as text, apart from the bare tags that fold a section.
type htmlAsText struct{}

var folds = func() *strings.Replacer {
	var pairs []string
	for _, tag := range []string{"<details>", "<details open>", "</details>", "<summary>", "</summary>"} {
		pairs = append(pairs, html.EscapeString(tag), tag)
	}
	return strings.NewReplacer(pairs...)
}()

func (htmlAsText) RegisterFuncs(r renderer.NodeRendererFuncRegisterer) {
	r.Register(ast.KindHTMLBlock, renderHTML)
	r.Register(ast.KindRawHTML, renderHTML)
}

func renderHTML(w util.BufWriter, source []byte, node ast.Node, entering bool) (ast.WalkStatus, error) {
	if !entering {
		return ast.WalkContinue, nil
	}
	var raw string
	switch n := node.(type) {
	case *ast.RawHTML:
		raw = string(n.Segments.Value(source))
	case *ast.HTMLBlock:
		raw = string(n.Lines().Value(source))
		if n.HasClosure() {
			raw += string(n.ClosureLine.Value(source))
		}
	}
	_, err := folds.WriteString(w, html.EscapeString(raw))
	return ast.WalkSkipChildren, err
}
