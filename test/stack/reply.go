package stack

import (
	"bufio"
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"

	"github.com/aws/aws-lambda-go/events"
)

// maxPrelude is how far into a stream API Gateway looks for the delimiter.
const maxPrelude = 16 << 10

// buffer relays the reply of an ordinary proxy integration.
func (f *front) buffer(w http.ResponseWriter, reply io.Reader) error {
	payload, err := io.ReadAll(reply)
	if err != nil {
		return err
	}
	if len(payload) > maxPayload {
		return fmt.Errorf("the reply is %d bytes, over Lambda's limit", len(payload))
	}
	response, err := parseReply(payload)
	if err != nil {
		return err
	}
	body := []byte(response.Body)
	if response.IsBase64Encoded && f.api.Binary {
		if body, err = base64.StdEncoding.DecodeString(response.Body); err != nil {
			return fmt.Errorf("malformed Lambda proxy response: %w", err)
		}
	}
	writeHead(w, response)
	w.Write(body)
	return nil
}

// stream relays a streamed reply. It returns an error only while it has written
// nothing: a later failure looks to the client like a clean end.
func (f *front) stream(w http.ResponseWriter, reply io.Reader, progressed func()) error {
	body := bufio.NewReaderSize(reply, maxPrelude)
	prelude, err := body.ReadSlice(0)
	if err != nil {
		return fmt.Errorf("reading the stream's prelude: %w", err)
	}
	response, err := parseReply(prelude[:len(prelude)-1])
	if err != nil {
		return err
	}
	rest := make([]byte, 7)
	if _, err := io.ReadFull(body, rest); err != nil || !bytes.Equal(rest, make([]byte, 7)) {
		return errors.Join(errors.New("the stream's prelude does not end in eight NUL bytes"), err)
	}
	writeHead(w, response)
	for chunk := make([]byte, 32<<10); ; {
		if http.NewResponseController(w).Flush() != nil {
			return nil // The client has gone.
		}
		progressed()
		n, err := body.Read(chunk)
		w.Write(chunk[:n])
		if err != nil {
			if !errors.Is(err, io.EOF) {
				fmt.Fprintln(f.log, "stack: a stream was cut:", err)
			}
			return nil
		}
	}
}

func parseReply(payload []byte) (response events.APIGatewayProxyResponse, err error) {
	decoder := json.NewDecoder(bytes.NewReader(payload))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&response); err != nil {
		return response, fmt.Errorf("malformed Lambda proxy response: %w", err)
	}
	if response.StatusCode < 200 || response.StatusCode > 599 {
		return response, fmt.Errorf("malformed Lambda proxy response: status %d", response.StatusCode)
	}
	return response, nil
}

func writeHead(w http.ResponseWriter, response events.APIGatewayProxyResponse) {
	add := func(name, value string) {
		name = http.CanonicalHeaderKey(name)
		switch name {
		case "Authorization", "Connection", "Content-Length", "Content-Md5", "Date", "Max-Forwards", "Server", "User-Agent", "Www-Authenticate":
			name = "X-Amzn-Remapped-" + name
		case "Host", "Proxy-Authenticate", "Te", "Trailer", "Transfer-Encoding", "Upgrade", "Via":
			return
		}
		if !slices.Contains(w.Header().Values(name), value) {
			w.Header().Add(name, value)
		}
	}
	for name, values := range response.MultiValueHeaders {
		for _, value := range values {
			add(name, value)
		}
	}
	for name, value := range response.Headers {
		add(name, value)
	}
	if w.Header().Get("Content-Type") == "" {
		w.Header().Set("Content-Type", "application/json")
	}
	w.WriteHeader(response.StatusCode)
}
