package secret

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// rootSecret is the stored key ring. It is flat because that is all that
// CloudFormation can generate: {"format":"1","current":"k1","k1":"…"}.
type rootSecret map[string]string

const (
	rootFormat    = "1"
	keyPrefix     = "k"
	minKeyLength  = 32
	formatMember  = "format"
	currentMember = "current"
)

// NewRoot returns a root secret with one fresh key.
func NewRoot() []byte { return rootSecret{formatMember: rootFormat}.withNewKey() }

// withNewKey adds a key, makes it current, and returns the stored form. Its id
// is random, so that no two keys ever share one.
func (root rootSecret) withNewKey() []byte {
	id := keyPrefix + random(7)
	root[id], root[currentMember] = random(64), id
	stored, _ := json.Marshal(root, json.Deterministic(true), jsontext.Multiline(true)) // Strings that were read as JSON always encode.
	return append(stored, '\n')
}

func parseRoot(stored []byte) (rootSecret, error) {
	var root rootSecret
	// The decoder's error could quote a key, so it is not passed on.
	if json.Unmarshal(stored, &root) != nil {
		return nil, errors.New("the root secret is not a JSON object of strings")
	}
	if root[formatMember] != rootFormat {
		return nil, fmt.Errorf("the root secret is not of format %s; a newer Tollgate may have written it", rootFormat)
	}
	return root, nil
}

// keySet is a root secret made ready for use.
type keySet struct {
	current string
	ciphers map[string]cipher.AEAD
}

func parseKeys(stored []byte) (*keySet, error) {
	root, err := parseRoot(stored)
	if err != nil {
		return nil, err
	}
	keys := &keySet{current: root[currentMember], ciphers: map[string]cipher.AEAD{}}
	for id, material := range root {
		if !strings.HasPrefix(id, keyPrefix) {
			continue
		}
		if keys.ciphers[id], err = newCipher(material); err != nil {
			return nil, fmt.Errorf("key %s of the root secret: %w", id, err)
		}
	}
	if keys.ciphers[keys.current] == nil {
		return nil, errors.New("the root secret's current key is missing")
	}
	return keys, nil
}

func newCipher(material string) (cipher.AEAD, error) {
	if len(material) < minKeyLength {
		return nil, fmt.Errorf("it has fewer than %d characters", minKeyLength)
	}
	key, err := hkdf.Key(sha256.New, []byte(material), nil, "tollgate seal v1", 32)
	if err != nil {
		return nil, err
	}
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, err
	}
	return cipher.NewGCMWithRandomNonce(block)
}
