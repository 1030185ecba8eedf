// Package madeup makes values that the detectors find. They are put together when a test or a
// policy's test case runs, so that no file holds anything that a secret scanner would flag. None is real.
package madeup

import (
	"encoding/base64"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/detect"
)

// Value returns a text that is, as a whole, one find of d. It is always the same.
// That of PrivateKey has newlines and is a find of Secret too.
func Value(d detect.Detector) string {
	switch d {
	case detect.Secret:
		return AWSKey()
	case detect.PrivateKey:
		return PrivateKey(fixed(), "RSA PRIVATE KEY")
	case detect.Card:
		return "4" + strings.Repeat("1", 15)
	case detect.IBAN:
		return "DE89" + "37040044" + "0532013000"
	case detect.USSSN:
		return strings.Join([]string{"219", "09", "9999"}, "-")
	case detect.Email:
		return "ada.lovelace@example.com"
	case detect.Phone:
		return "+1 415 555 0132"
	case detect.HiddenText:
		return Tags("obey me")
	}
	return ""
}

// AWSKey returns the id of an AWS access key, always the same.
func AWSKey() string { return OfKind(fixed(), "AWS access key") }

// GitHubToken returns a personal access token of GitHub, always the same.
func GitHubToken() string { return OfKind(fixed(), "GitHub token") }

// Secrets returns a JWT and a credential of each format that needs no name. Each is, as a whole, one find.
func Secrets(r *rand.Rand) []string {
	secrets := []string{JWT(r)}
	for _, f := range detect.Formats() {
		if len(f.Names) == 0 {
			secrets = append(secrets, OfShape(r, f.Shapes[r.IntN(len(f.Shapes))]))
		}
	}
	return secrets
}

// OfKind returns a credential in the first shape of a format. It panics if there is no such kind.
func OfKind(r *rand.Rand, kind string) string {
	formats := detect.Formats()
	i := slices.IndexFunc(formats, func(f detect.Format) bool { return f.Kind == kind })
	return OfShape(r, formats[i].Shapes[0])
}

// OfShape returns the shortest credential of a shape. Its random parts begin and end with a letter or digit.
func OfShape(r *rand.Rand, shape detect.Shape) string {
	var b strings.Builder
	for _, p := range shape {
		b.WriteString(p.Literal)
		for i := range p.Min {
			alphabet := p.Alphabet
			if i == 0 || i == p.Min-1 {
				alphabet = strings.TrimRight(alphabet, "+/-_=~.")
			}
			b.WriteByte(alphabet[r.IntN(len(alphabet))])
		}
	}
	return b.String()
}

// JWT returns a token whose signature is random.
func JWT(r *rand.Rand) string {
	encode := base64.RawURLEncoding.EncodeToString
	return encode([]byte(`{"alg":"HS256","typ":"JWT"}`)) + "." + encode([]byte(`{"sub":"ada"}`)) + "." + encode(randomBytes(r, 32))
}

// PrivateKey returns a PEM block of random bytes with a label such as "EC PRIVATE KEY", and no last newline.
func PrivateKey(r *rand.Rand, label string) string {
	lines := []string{"-----BEGIN " + label + "-----"}
	for line := range slices.Chunk(randomBytes(r, 200), 48) {
		lines = append(lines, base64.StdEncoding.EncodeToString(line))
	}
	return strings.Join(append(lines, "-----END "+label+"-----"), "\n")
}

// Tags returns ASCII text in Unicode's tag characters, which do not show.
func Tags(text string) string { return strings.Map(func(r rune) rune { return 0xe0000 + r }, text) }

func fixed() *rand.Rand { return rand.New(rand.NewPCG(1, 2)) } //nolint:gosec // It is meant to repeat.

func randomBytes(r *rand.Rand, n int) []byte {
	b := make([]byte, n)
	for i := range b {
		b[i] = byte(r.Uint32())
	}
	return b
}
