package secret

import "encoding/base64"

// SealUnder encrypts value under a secret that the deployment does not keep, such
// as a browser's cookie. Neither the store nor the ring can open the result.
func SealUnder(material string, value []byte) (string, error) {
	aead, err := newCipher(material)
	if err != nil {
		return "", err
	}
	return base64.RawURLEncoding.EncodeToString(aead.Seal(nil, nil, value, nil)), nil
}

// OpenUnder returns what was sealed under material, or ErrForged.
func OpenUnder(material, sealed string) ([]byte, error) {
	aead, err := newCipher(material)
	if err != nil {
		return nil, ErrForged
	}
	value, err := base64.RawURLEncoding.DecodeString(sealed)
	if err == nil {
		value, err = aead.Open(nil, nil, value, nil)
	}
	if err != nil {
		return nil, ErrForged
	}
	return value, nil
}
