package github

import (
	"cmp"
	"strconv"
	"time"
)

const (
	fullPage, smallestPage = 100, 12
	// smallPagesLast is how long a smaller page is kept to, since a time-out costs ten seconds and extra points.
	smallPagesLast = 15 * time.Minute
)

func (s *session) pageSizeKey() key { return key{name: strconv.FormatInt(s.id, 10)} }

// pageSize is how many pull requests one query may list.
func (s *session) pageSize() int {
	size, _ := s.app.pageSizes.GetIfPresent(s.pageSizeKey())
	return cmp.Or(size, fullPage)
}

// withPageSize halves the page each time that read times out twice, since once is most often chance.
// The size is kept only if it helped, so an outage leaves no trace.
func (s *session) withPageSize(read func(size int) error) error {
	usual := s.pageSize()
	for size := usual; ; size /= 2 {
		err := read(size)
		if GaveUp(err) {
			err = read(size)
		}
		if err == nil && size < usual {
			s.app.pageSizes.Set(s.pageSizeKey(), size)
		}
		if !GaveUp(err) || size <= smallestPage {
			return err
		}
	}
}
