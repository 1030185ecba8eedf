package control

import (
	"strconv"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
)

// Paging selects a page of a list. Its zero value is the first, of the default
// size.
type Paging struct {
	Cursor string `query:"cursor" maxLength:"300" doc:"The next of the page before"`
	Limit  int    `query:"limit" minimum:"0" maximum:"1000" doc:"The most items to return; 100 by default"`
}

func (p Paging) size() int {
	const usual, most = 100, 1000
	if p.Limit <= 0 {
		return usual
	}
	return min(p.Limit, most)
}

// pageOf converts a page's items.
func pageOf[T, View any](items []T, next string, view func(T) View) client.Page[View] {
	page := client.Page[View]{Items: make([]View, len(items)), Next: next}
	for i, item := range items {
		page.Items[i] = view(item)
	}
	return page
}

// pageWithin pages a list that is held whole and sorted by key.
func pageWithin[T any](all []T, paging Paging, key func(T) string) client.Page[T] {
	page := client.Page[T]{Items: []T{}}
	for _, item := range all {
		if paging.Cursor != "" && key(item) <= paging.Cursor {
			continue
		}
		if len(page.Items) == paging.size() {
			page.Next = key(page.Items[len(page.Items)-1])
			break
		}
		page.Items = append(page.Items, item)
	}
	return page
}

// pageByPlace pages a list that is held whole and has no key.
func pageByPlace[T any](all []T, paging Paging) (client.Page[T], error) {
	start, err := strconv.Atoi("0" + paging.Cursor)
	if err != nil {
		return client.Page[T]{}, problem.Field("cursor", "the cursor must be the next of the page before")
	}
	start = min(start, len(all))
	end := min(start+paging.size(), len(all))
	page := client.Page[T]{Items: append([]T{}, all[start:end]...)}
	if end < len(all) {
		page.Next = strconv.Itoa(end)
	}
	return page, nil
}
