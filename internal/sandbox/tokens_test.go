package sandbox_test

import "testing"

func TestATokenHasOnlyWhatItAskedFor(t *testing.T) {
	w := start(t)
	route := "POST /app/installations/" + w.call(200, w.jwt, "GET /repos/acme/shop/installation", nil).Get("id").Raw + "/access_tokens"
	issue := func(asked body) string { return w.call(201, w.jwt, route, asked).Get("token").Str }
	other := w.call(201, "owner", "POST /orgs/acme/repos", body{"name": "other", "auto_init": true}).Get("id").Int()
	blob := body{"content": "text"}

	reader := issue(body{"permissions": body{"contents": "read"}})
	w.call(200, reader, "GET /repos/acme/shop/branches", nil)
	w.call(403, reader, "POST /repos/acme/shop/git/blobs", blob)
	w.call(403, reader, "GET /orgs/acme/teams", nil)

	for _, only := range []body{{"repository_ids": []int64{other}}, {"repositories": []string{"other"}}} {
		writer := issue(only)
		w.call(201, writer, "POST /repos/acme/other/git/blobs", blob)
		w.call(403, writer, "POST /repos/acme/shop/git/blobs", blob)
		w.want(w.call(200, writer, "GET /installation/repositories", nil).Result, "total_count", "1")
	}

	w.call(422, w.jwt, route, body{"permissions": body{"administration": "read"}})
	w.call(422, w.jwt, route, body{"permissions": body{"members": "write"}})
	w.call(422, w.jwt, route, body{"repositories": []string{"typo"}})
}
