package testrun

import (
	"bytes"
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/transform"
)

// The decoder keeps each open element and its name spaces.
const (
	maxDepth      = 100
	maxAttributes = 200
)

// newXMLDecoder reads text that is UTF-8 by now, whatever it declares. The
// decoder never expands an entity that a document defines: using one is an error.
func newXMLDecoder(src io.Reader) *xml.Decoder {
	d := xml.NewDecoder(src)
	d.CharsetReader = func(_ string, r io.Reader) (io.Reader, error) { return r, nil }
	return d
}

// xmlRoot names the first element of an XML document, or returns "".
func xmlRoot(start []byte) string {
	if !bytes.HasPrefix(bytes.TrimSpace(start), []byte("<")) {
		return ""
	}
	d := newXMLDecoder(transform.NewReader(bytes.NewReader(start), legalXML()))
	d.Strict = false
	for {
		token, err := d.RawToken()
		if err != nil {
			return ""
		}
		if e, ok := token.(xml.StartElement); ok {
			return e.Name.Local
		}
	}
}

// eachElement streams a document's tags, so that memory doesn't grow with it.
func (b *batch) eachElement(src io.Reader, open func(xml.StartElement) error, end func(name string)) error {
	piece := &capped{r: transform.NewReader(src, legalXML()), err: tooLarge("a tag or its text", maxToken)}
	d := newXMLDecoder(piece)
	for depth := 0; ; {
		piece.left = maxToken
		token, err := d.Token()
		if errors.Is(err, io.EOF) {
			return nil
		}
		switch e := token.(type) {
		case xml.StartElement:
			if depth++; depth > maxDepth {
				return fmt.Errorf("elements are nested more than %d deep; write the report again", maxDepth)
			}
			if len(e.Attr) > maxAttributes {
				return fmt.Errorf("an element has more than %d attributes; write the report again", maxAttributes)
			}
			err = open(e)
		case xml.EndElement:
			depth--
			end(e.Name.Local)
		}
		var syntax *xml.SyntaxError
		if errors.As(err, &syntax) {
			return fmt.Errorf("line %d: %.150s; upload the whole report, as well-formed XML", syntax.Line, syntax.Msg)
		}
		if err := cmp.Or(err, b.full()); err != nil {
			line, _ := d.InputPos()
			return fmt.Errorf("line %d: %w", line, err)
		}
	}
}

func attr(e xml.StartElement, name string) string {
	for _, a := range e.Attr {
		if a.Name.Local == name {
			return strings.TrimSpace(a.Value)
		}
	}
	return ""
}

// readXMLCoverage reads Cobertura and Clover, which share a root element.
// Cobertura puts lines in a class, and Clover in a file.
func readXMLCoverage(b *batch, src io.Reader) error {
	var class, file string
	return b.eachElement(src, func(e xml.StartElement) error {
		switch tag := e.Name.Local; {
		case tag == "class":
			class = reportPath(attr(e, "filename"))
		case tag == "file":
			file = reportPath(cmp.Or(attr(e, "path"), attr(e, "name")))
		case tag != "line":
		case class != "":
			return b.addLine(class, attr(e, "number"), attr(e, "hits"))
		// A condition may have only the counts of its branches, and a method's line is no statement.
		case file != "" && attr(e, "count") != "" && attr(e, "type") != "method":
			return b.addLine(file, attr(e, "num"), attr(e, "count"))
		}
		return nil
	}, func(tag string) {
		switch tag {
		case "class":
			class = ""
		case "file":
			file = ""
		}
	})
}
