package setup

import (
	"encoding/json"
	"html"
	"net/url"
	"regexp"
	"strings"
	"testing"
)

func TestTheChoicesAreStored(t *testing.T) {
	for _, c := range []struct {
		name, mode, setting string
		// app is the place of the chosen App on the page.
		app                                    int
		wantContents, wantMode, wantsWriteBack string
	}{
		{"as preselected", "observe", "", 0, "write", "observe", "true"},
		{"reads only, and enforces", "enforce", "", 1, "read", "enforce", "false"},
		{"a form with no mode", "", "", 0, "write", "enforce", "true"},
		{"a setting comes first", "observe", "enforce", 0, "write", "enforce", "true"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Setenv("SPECWARRANT_UNCONFIGURED", c.setting)
			v := newVisitor(t, "SPECWARRANT_UNCONFIGURED="+c.setting)
			body, _ := v.form()
			if asks := strings.Contains(body, `value="observe" checked`); asks != (c.setting == "") {
				t.Errorf("the page is\n%s", body)
			}
			chosen := html.UnescapeString(regexp.MustCompile(`name="manifest" value="([^"]*)"`).FindAllStringSubmatch(body, -1)[c.app][1])
			var m manifest
			must(t, json.Unmarshal([]byte(chosen), &m))

			form := url.Values{"manifest": {chosen}, "organization": {"acme"}, "mode": {c.mode}, "confirm": {"1"}}
			v.ask(200, "GET", v.ask(302, "POST", v.ask(307, "POST", "/setup", form).location, form).location, nil)
			got, err := WithCredentials(v.settings)
			must(t, err)
			if m.Permissions["contents"] != c.wantContents || got.Unconfigured != c.wantMode || got.WriteBack != c.wantsWriteBack {
				t.Errorf("contents: %s, mode %s, write back %s", m.Permissions["contents"], got.Unconfigured, got.WriteBack)
			}
		})
	}
}
