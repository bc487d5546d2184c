package layout

import (
	"net/url"
	"strconv"
)

// Pager is one page of a list.
type Pager struct {
	Page, Pages int
	// Previous and Next are addresses, and empty at the ends.
	Previous, Next string
}

// Paged returns the items on the page that the address's "page" parameter names. A number
// beyond the list gives the last page, since a list shrinks while people work through it.
// Anything else that is not a page's number gives the first.
func Paged[T any](items []T, size int, address *url.URL) ([]T, Pager) {
	asked, _ := strconv.Atoi(address.Query().Get("page"))
	p := Pager{Pages: max(1, (len(items)+size-1)/size)}
	p.Page = min(max(asked, 1), p.Pages)
	if p.Page > 1 {
		p.Previous = PageAddress(address, p.Page-1)
	}
	if p.Page < p.Pages {
		p.Next = PageAddress(address, p.Page+1)
	}
	first := (p.Page - 1) * size
	return items[first:min(first+size, len(items))], p
}

// PageAddress is the relative address of another page of the same list, with the same filters.
func PageAddress(address *url.URL, page int) string {
	query := address.Query()
	query.Set("page", strconv.Itoa(page))
	return "?" + query.Encode()
}
