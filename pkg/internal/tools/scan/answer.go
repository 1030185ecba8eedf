package scan

import (
	"errors"
	"io"

	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp/client"
)

func decode[T any](data []byte, into *T) error { return client.Decode(data, into) }

func responseEvent(stream io.Reader, id []byte) ([]byte, error) {
	response, err := client.NewStream(stream, id).Await(nil)
	if errors.Is(err, io.EOF) {
		err = errStreamEnded
	}
	return response, err
}
