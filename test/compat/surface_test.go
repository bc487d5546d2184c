package compat

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"

	"specwarrant/config"
	"specwarrant/gate"
	"specwarrant/internal/format/spec"
)

var record = flag.Bool("record", false, "add what today's code offers to testdata/surface.txt; for a release only")

const surfaceFile = "testdata/surface.txt"

// surface holds one line for each thing that a program may rely on.
type surface map[string]bool

func (s surface) add(format string, args ...any) { s[fmt.Sprintf(format, args...)] = true }

func TestNothingReleasedIsGone(t *testing.T) {
	today := surface{}
	today.addCommand(t)
	today.addSettings(t)
	today.addPolicy(t)
	today.addFindingCodes()
	today.addJSONFields("report", reflect.TypeFor[gate.Report]())
	aliases := today.addGoNames(t)

	released := strings.Split(strings.TrimSpace(readFile(t, surfaceFile)), "\n")
	if *record {
		for line := range today {
			released = append(released, line)
		}
		slices.Sort(released)
		text := strings.TrimSpace(strings.Join(slices.Compact(released), "\n")) + "\n"
		check(t, os.WriteFile(surfaceFile, []byte(text), 0o600))
	}
	for _, line := range released {
		if !today[line] && !today[aliases.resolve(line)] {
			t.Errorf("gone or changed since the release: %s", line)
		}
	}
}

var (
	commandList = regexp.MustCompile(`(?s)\nAvailable Commands:\n(.*?)\n\n`)
	flagLine    = regexp.MustCompile(`(?m)^  (?:(-\w), |    )(--[\w-]+)( \S+)?  .*?(?: \(default (.*)\))?$`)
)

// addCommand reads the help of a command, and of those below it.
func (s surface) addCommand(t *testing.T, path ...string) {
	name := strings.Join(append([]string{"specwarrant"}, path...), " ")
	help := run(t, 0, append(slices.Clone(path), "--help")...)
	s.add("command %s", name)
	_, flags, _ := strings.Cut(help, "\nFlags:\n")
	for _, m := range flagLine.FindAllStringSubmatch(flags, -1) {
		short, long, takesValue, preset := m[1], m[2], m[3] != "", m[4]
		if takesValue {
			s.add("flag %s %s VALUE", name, long)
		} else {
			s.add("flag %s %s", name, long)
		}
		if short != "" {
			s.add("flag %s %s has the short form %s", name, long, short)
		}
		if preset != "" {
			s.add("flag %s %s defaults to %s", name, long, preset)
		}
	}
	if list := commandList.FindStringSubmatch(help); list != nil {
		for line := range strings.Lines(list[1]) {
			s.addCommand(t, append(slices.Clone(path), strings.Fields(line)[0])...)
		}
	}
}

func (s surface) addSettings(t *testing.T) {
	defaults, err := config.LoadSettings(nil)
	check(t, err)
	for field, value := range reflect.ValueOf(defaults).Fields() {
		name := "SPECWARRANT_" + field.Tag.Get("env")
		s.add("setting %s defaults to %q", name, fmt.Sprint(value))
		for choice := range strings.FieldsSeq(field.Tag.Get("oneof")) {
			s.add("setting %s takes %s", name, choice)
		}
	}
}

func (s surface) addPolicy(t *testing.T) {
	data, err := config.PolicySchema()
	check(t, err)
	var schema jsonschema.Schema
	check(t, json.Unmarshal(data, &schema))
	s.addPolicyKeys("policy", &schema)

	// The defaults are the policy in force under a file that sets only what it must.
	file, err := config.ReadPolicy([]byte("version: 1\nrules:\n  - route: review\n"))
	check(t, err)
	policy := config.Merge(nil, file)
	policy.Digest = ""
	s.addDefaults("Policy", reflect.ValueOf(policy))
}

func (s surface) addPolicyKeys(path string, schema *jsonschema.Schema) {
	for _, kind := range append(schema.Types, schema.Type) {
		if kind != "" && kind != "null" {
			s.add("key %s takes type %s", path, kind)
		}
	}
	for _, value := range schema.Enum {
		s.add("key %s takes %v", path, value)
	}
	for key, inner := range schema.Properties {
		s.addPolicyKeys(path+"."+key, inner)
		if !slices.Contains(schema.Required, key) {
			s.add("key %s.%s is optional", path, key)
		}
	}
	if schema.Items != nil {
		s.addPolicyKeys(path+"[]", schema.Items)
	}
}

func (s surface) addDefaults(path string, v reflect.Value) {
	switch {
	case v.Kind() == reflect.Struct:
		for field, value := range v.Fields() {
			s.addDefaults(path+"."+field.Name, value)
		}
	case v.Kind() == reflect.Slice && v.Type().Elem().Kind() == reflect.Struct:
		s.add("default %s has length %d", path, v.Len())
		for i := range v.Len() {
			s.addDefaults(fmt.Sprintf("%s[%d]", path, i), v.Index(i))
		}
	default:
		s.add("default %s is %q", path, fmt.Sprint(v))
	}
}

func (s surface) addFindingCodes() {
	for _, code := range gate.Codes() {
		s.add("finding %s", code.Name)
	}
	for _, code := range spec.Codes() {
		s.add("lint %s is %s", code.Name, code.Level)
	}
}

// addJSONFields adds the fields that encoding/json writes for a type.
func (s surface) addJSONFields(path string, typ reflect.Type) {
	switch {
	case typ.Implements(reflect.TypeFor[json.Marshaler]()):
		s.add("json %s", path)
	case typ.Kind() == reflect.Pointer:
		s.addJSONFields(path, typ.Elem())
	case typ.Kind() == reflect.Slice:
		s.addJSONFields(path+"[]", typ.Elem())
	case typ.Kind() == reflect.Struct:
		for field := range typ.Fields() {
			s.addJSONField(path, field)
		}
	default:
		s.add("json %s is %s", path, strings.TrimRight(typ.Kind().String(), "0123456789"))
	}
}

func (s surface) addJSONField(path string, field reflect.StructField) {
	name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
	switch {
	case name == "" && field.Anonymous:
		s.addJSONFields(path, field.Type)
		return
	case name == "-" || !field.IsExported():
		return
	case name == "":
		name = field.Name
	}
	s.addJSONFields(path+"."+name, field.Type)
	if !strings.Contains(options, "omit") {
		s.add("json %s.%s is always present", path, name)
	}
}
