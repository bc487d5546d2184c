package sandbox

import "testing"

func TestTheSizeOfAQuery(t *testing.T) {
	for query, want := range map[string]querySize{
		`{ repository { name } }`: {},
		`{ repository { pullRequests(first: 100) { nodes { labels(first: 5) { totalCount } } } } }`:          {101, 100},
		`{ a: repository { ...f } b: repository { ...f } } fragment f on R { pullRequests(last: $n) { x } }`: {2, 14},
		`{ issues(first: 50) { ... on I { comments(first: 20) { reactions(first: 10) { totalCount } } } } }`: {1051, 0},
		`{ ...f } fragment f on Q { issues(first: 1) { ...f } }`:                                             {1, 0},
	} {
		if got := sizeOf(mustJSON(object{"query": query, "variables": object{"n": 7}})); got != want {
			t.Errorf("%s has the size %+v, want %+v", query, got, want)
		}
	}
}
