package account

import "iter"

// walkPage is how many objects a walk reads at a time.
const walkPage = 100

// walk yields every object of a listing, or an error and no more.
func walk[T any](list func(after string, limit int) (Page[T], error)) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for after := ""; ; {
			page, err := list(after, walkPage)
			if err != nil {
				var none T
				yield(none, err)
				return
			}
			for _, object := range page.Items {
				if !yield(object, nil) {
					return
				}
			}
			after = page.Next
			if after == "" {
				return
			}
		}
	}
}
