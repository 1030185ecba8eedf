// Upstream is the benchmark's MCP server. It does as little as one can, so that
// a gateway's own cost shows. Its argument is the address to listen on, and the
// query "tools" says how many tools it lists.
package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"strconv"
)

// usual starts every call of the benchmark, which is answered unparsed.
const usual = `{"jsonrpc":"2.0","id":1,"method":"tools/call"`

const pong = `{"content":[{"type":"text","text":"pong"}]}`

func main() { log.Fatal(http.ListenAndServe(os.Args[1], http.HandlerFunc(answer))) }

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
		reply := `{"jsonrpc":"2.0","id":` + string(message.ID) + `,"result":` + result(message.Method, r) + "}"
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("Content-Length", strconv.Itoa(len(reply)))
		_, _ = io.WriteString(w, reply) // The client has gone.
	}
}

func result(method string, r *http.Request) string {
	switch method {
	case "tools/call":
		return pong
	case "initialize":
		return `{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"bench","version":"1"}}`
	case "tools/list":
		const schema = `"inputSchema":{"type":"object","properties":{"amount":{"type":"number"},"note":{"type":"string"}}}`
		list := []byte(`{"tools":[{"name":"pay","description":"Answers pong.",` + schema + "}")
		count, _ := strconv.Atoi(r.URL.Query().Get("tools"))
		for i := 1; i < count; i++ {
			list = fmt.Appendf(list, `,{"name":"%s_%d","description":"Stands in a list.",%s}`, []string{"get", "drop"}[i%2], i, schema)
		}
		return string(list) + "]}"
	}
	return "{}"
}
