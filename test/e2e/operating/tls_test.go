package operating_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"net/http"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/test/harness"
)

// issue writes a new certificate for localhost, and returns its files and a
// client that trusts no other.
func issue(t *testing.T, cli harness.CLI) (certFile, keyFile string, trusting *http.Client) {
	t.Helper()
	public, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		t.Fatal(err)
	}
	template := &x509.Certificate{DNSNames: []string{"localhost"}, NotAfter: time.Now().Add(time.Hour)}
	der, certErr := x509.CreateCertificate(rand.Reader, template, template, public, private)
	key, keyErr := x509.MarshalPKCS8PrivateKey(private)
	if certErr != nil || keyErr != nil {
		t.Fatal(certErr, keyErr)
	}
	cert, roots := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), x509.NewCertPool()
	roots.AppendCertsFromPEM(cert)
	return cli.File("cert.pem", string(cert)), cli.File("key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}))),
		&http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, DisableKeepAlives: true}}
}

func TestServeTakesACertificateAndItsRenewal(t *testing.T) {
	t.Parallel()
	cli := harness.NewCLI(t)
	cert, key, first := issue(t, cli)
	serve := []string{"serve", "--data", t.TempDir(), "--listen", "127.0.0.1:0"}
	cli.Fails(2, "needs both", append(serve, "--tls-cert", cert)...)
	cli.Fails(2, "--tls-cert is empty", append(serve, "--tls-cert", "", "--tls-key", "")...)
	cli.Fails(1, "not a PEM certificate and its key", append(serve, "--tls-cert", key, "--tls-key", cert)...)

	d := harness.Serve(t, harness.ServeArgs("--tls-cert", cert, "--tls-key", key))
	if !strings.HasPrefix(d.URL, "https://localhost:") {
		t.Fatalf("the address %s is not one that the certificate names", d.URL)
	}
	answers := func(c *http.Client) {
		t.Helper()
		if response, body := get(t, c, d.URL+"/v1/servers", d.Token); response.StatusCode != http.StatusOK {
			t.Fatalf("%d %s", response.StatusCode, body)
		}
	}
	answers(first)
	if runtime.GOOS == "linux" { // Elsewhere the system's roots cannot be named by a variable.
		grant := d.With("SSL_CERT_FILE="+cert).Guard("notes", harness.NewUpstream(t, "read").URL, notesPolicy)
		if grant.URL != d.URL+"/mcp/notes" {
			t.Errorf("the grant's address is %s", grant.URL)
		}
	}

	cli.File("key.pem", "half written")
	answers(first)
	d.Process().Await("the certificate was not renewed")
	_, _, second := issue(t, cli)
	answers(second)
}
