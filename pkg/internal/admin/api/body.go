package api

import (
	"bytes"
	"errors"

	"github.com/danielgtaylor/huma/v2"
	"github.com/go-json-experiment/json/jsontext"
)

const (
	// maxBody leaves room for a policy and its includes within Lambda's 6 MB.
	maxBody = 4 << 20
	// maxTokens bounds a decoded body, whose every value takes up to some hundred bytes.
	maxTokens = 20_000
)

var errManyTokens = errors.New("the body has more than 20,000 names, values and brackets")

// unmarshalBounded is huma's own decoding, whose signature it has.
func unmarshalBounded(data []byte, into any) error {
	tokens := jsontext.NewDecoder(bytes.NewBuffer(data), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	for range maxTokens + 1 {
		if _, err := tokens.ReadToken(); err != nil {
			return huma.DefaultJSONFormat.Unmarshal(data, into) // It has ended, or this says what is wrong.
		}
	}
	return errManyTokens
}
