package client

import (
	"context"
	"iter"
	"maps"
	"net/http"
	"net/url"
)

// Page is one reply of a list. It may be short, or empty, and still not be the
// last.
type Page[T any] struct {
	Items []T    `json:"items" nullable:"false"`
	Next  string `json:"next,omitempty" doc:"The cursor of the next page; absent on the last"`
}

// list yields the items of every page of a route.
func list[T any](ctx context.Context, c *Client, route string, query url.Values) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		paged := url.Values{}
		maps.Copy(paged, query)
		for {
			page, err := call[Page[T]](ctx, c, http.MethodGet, withQuery(route, paged))
			if err != nil {
				var none T
				yield(none, err)
				return
			}
			for _, item := range page.Items {
				if !yield(item, nil) {
					return
				}
			}
			if page.Next == "" {
				return
			}
			paged.Set("cursor", page.Next)
		}
	}
}

// Collect returns all the items of a list; never nil without an error.
func Collect[T any](items iter.Seq2[T, error]) ([]T, error) {
	all := []T{}
	for item, err := range items {
		if err != nil {
			return nil, err
		}
		all = append(all, item)
	}
	return all, nil
}

// Removal answers a request to delete something.
type Removal struct {
	Done bool `json:"done" doc:"False when there was too much for one request: repeat it"`
}

// remove repeats a DELETE until it is done.
func remove(ctx context.Context, c *Client, route string) error {
	for {
		removal, err := call[Removal](ctx, c, http.MethodDelete, route)
		if err != nil || removal.Done {
			return err
		}
	}
}
