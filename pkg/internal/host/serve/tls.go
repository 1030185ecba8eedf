package serve

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"
	"sync"
)

// certificate is a pair of PEM files. They are read again for each handshake, so
// a renewal needs no restart; while they are unusable, the last good pair serves.
type certificate struct {
	certFile, keyFile string
	log               *slog.Logger

	mu        sync.Mutex
	cert, key []byte
	current   *tls.Certificate
	complaint string
}

func (c *certificate) load() error {
	cert, certErr := os.ReadFile(c.certFile)
	key, keyErr := os.ReadFile(c.keyFile)
	if err := errors.Join(certErr, keyErr); err != nil {
		return fmt.Errorf("reading the TLS certificate and its key: %w", err)
	}
	if c.current != nil && bytes.Equal(cert, c.cert) && bytes.Equal(key, c.key) {
		return nil
	}
	pair, err := tls.X509KeyPair(cert, key)
	if err != nil {
		return fmt.Errorf("%s and %s are not a PEM certificate and its key: %w", c.certFile, c.keyFile, err)
	}
	c.cert, c.key, c.current = cert, key, &pair
	return nil
}

func (c *certificate) get(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.load(); err == nil {
		c.complaint = ""
	} else if err.Error() != c.complaint {
		c.complaint = err.Error()
		c.log.Error("the certificate was not renewed; the one before stays in use", "error", err)
	}
	return c.current, nil
}

// config offers HTTP/1.1 only. Under HTTP/2 a large body that waits for room
// would use up the window of the calls that share its connection.
func (c *certificate) config() *tls.Config {
	return &tls.Config{MinVersion: tls.VersionTLS12, GetCertificate: c.get, NextProtos: []string{"http/1.1"}}
}

// hostFor returns a name for the listener's address that clients can verify.
func hostFor(leaf *x509.Certificate, ip string) string {
	names := slices.DeleteFunc(slices.Clone(leaf.DNSNames), func(name string) bool { return strings.Contains(name, "*") })
	if ip == "127.0.0.1" || ip == "::1" {
		names = slices.Insert(names, 0, "localhost")
	}
	for _, host := range slices.Insert(names, 0, ip) {
		if leaf.VerifyHostname(host) == nil {
			return host
		}
	}
	return ip
}
