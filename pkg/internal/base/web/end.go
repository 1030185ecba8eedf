package web

import "net/http"

// Ender is a ResponseWriter whose response can be completed while its handler
// goes on working. Lambda freezes a process once the handler has returned, so
// this is the only way there to work without keeping the client waiting.
type Ender interface {
	End()
}

// End completes the response where the front allows that. Nothing may be
// written afterwards.
func End(w http.ResponseWriter) {
	if e, ok := w.(Ender); ok {
		e.End()
	}
}
