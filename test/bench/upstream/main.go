// Upstream is the benchmark's MCP server. It does as little as one can, so that
// a gateway's own cost shows. Its argument is the address to listen on, and the
// query "tools" says how many tools it lists, and "bytes" how long a call's result is.
// With "delay", a list takes so long, and a handshake opens a session.
// With the argument "stdio" it is a command server that never answers a call.
package main

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"
)

// usual starts every call of the benchmark, which is answered unparsed.
const usual = `{"jsonrpc":"2.0","id":1,"method":"tools/call"`

const pong = `{"content":[{"type":"text","text":"pong"}]}`

// large keeps the answers that a query asks for, which are costly to make.
var large sync.Map

func main() {
	if os.Args[1] == "stdio" {
		stall()
		return
	}
	log.Fatal(http.ListenAndServe(os.Args[1], http.HandlerFunc(answer)))
}

func stall() {
	for in := json.NewDecoder(os.Stdin); ; {
		var message struct {
			ID     json.RawMessage
			Method string
		}
		if in.Decode(&message) != nil {
			return
		}
		if message.ID != nil && message.Method != "tools/call" {
			fmt.Printf(`{"jsonrpc":"2.0","id":%s,"result":%s}`+"\n", message.ID, result(message.Method, nil))
		}
	}
}

func answer(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	message := struct {
		ID     json.RawMessage
		Method string
	}{json.RawMessage("1"), "tools/call"}
	if err == nil && !bytes.HasPrefix(body, []byte(usual)) {
		message.ID = nil
		err = json.Unmarshal(body, &message)
	}
	switch {
	case r.Method != http.MethodPost:
		w.WriteHeader(http.StatusMethodNotAllowed)
	case err != nil:
		w.WriteHeader(http.StatusBadRequest)
	case message.ID == nil:
		w.WriteHeader(http.StatusAccepted)
	default:
		head, rest := `{"jsonrpc":"2.0","id":`+string(message.ID)+`,"result":`, resultFor(message.Method, r.URL)
		if message.Method != "tools/call" {
			delay(w, r, message.Method)
		}
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("Content-Length", strconv.Itoa(len(head)+len(rest)+1))
		for _, part := range [...]string{head, rest, "}"} {
			_, _ = io.WriteString(w, part) // The client has gone.
		}
	}
}

func delay(w http.ResponseWriter, r *http.Request, method string) {
	switch pause, err := time.ParseDuration(r.URL.Query().Get("delay")); {
	case err != nil:
	case method == "initialize":
		w.Header().Set("Mcp-Session-Id", rand.Text())
	case method == "tools/list":
		time.Sleep(pause)
	}
}

func resultFor(method string, u *url.URL) string {
	if u.RawQuery == "" {
		return result(method, nil)
	}
	once, _ := large.LoadOrStore(method+u.RawQuery, sync.OnceValue(func() string { return result(method, u.Query()) }))
	return once.(func() string)() //nolint:forcetypeassert // Nothing else is stored.
}

func result(method string, query url.Values) string {
	switch method {
	case "tools/call":
		if size, _ := strconv.Atoi(query.Get("bytes")); size > 0 {
			return `{"content":[{"type":"text","text":"pong"},{"type":"text","text":"` + strings.Repeat("x", size) + `"}]}`
		}
		return pong
	case "initialize":
		return `{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"bench","version":"1"}}`
	case "tools/list":
		const schema = `"inputSchema":{"type":"object","properties":{"amount":{"type":"number"},"note":{"type":"string"}}}`
		list := []byte(`{"tools":[{"name":"pay","description":"Answers pong.",` + schema + "}")
		count, _ := strconv.Atoi(query.Get("tools"))
		for i := 1; i < count; i++ {
			list = fmt.Appendf(list, `,{"name":"%s_%d","description":"Stands in a list.",%s}`, []string{"get", "drop"}[i%2], i, schema)
		}
		return string(list) + "]}"
	}
	return "{}"
}
