package egress

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
)

func mustAllow(t *testing.T, list string) []netip.Prefix {
	t.Helper()
	ranges, err := ParseAllow(list)
	if err != nil {
		t.Fatal(err)
	}
	return ranges
}

// The addresses here are only ever compared; nothing connects to them.
func TestAddressCheck(t *testing.T) {
	rules := []Rules{{}, {Private: true}, {Allow: mustAllow(t, "0.0.0.0/0, ::/0")}}
	// Each verdict lists TLS then plain, for hosted, private and all-listed rules.
	for want, addresses := range map[string][]string{
		"y- y- yy": {"8.8.8.8", "172.32.0.1", "100.128.0.1", "2606:4700::1111", "::ffff:8.8.8.8", "64:ff9b::808:808", "2002:808:808::1"},
		"-- yy yy": {"127.0.0.1", "127.9.9.9", "::1", "::ffff:127.0.0.1", "10.1.2.3", "172.16.0.1", "192.168.1.1", "100.64.0.1", "fd12::1"},
		"-- -- yy": {"0.1.2.3", "192.0.2.1", "198.18.0.1", "240.0.0.1", "255.255.255.255", "::7f00:1", "2001:db8::1", "2001::1", "fec0::1",
			"64:ff9b::7f00:1", "64:ff9b::a00:1", "2002:a00:1::1"},
		"-- -- --": {"169.254.169.254", "169.254.170.2", "::ffff:169.254.169.254", "64:ff9b::a9fe:a9fe", "2002:a9fe:a9fe::1", "fe80::1",
			"fe80::1%eth0", "fd00:ec2::254", "100.100.100.200", "168.63.129.16", "224.0.0.1", "ff02::1", "0.0.0.0", "::", "::ffff:0.0.0.0"},
	} {
		for _, address := range addresses {
			dst := netip.AddrPortFrom(netip.MustParseAddr(address), 443)
			var got []string
			for _, r := range rules {
				got = append(got, verdict(r.check(dst, false))+verdict(r.check(dst, true)))
			}
			if strings.Join(got, " ") != want {
				t.Errorf("%s: got %v, want %s", address, got, want)
			}
		}
	}
}

func verdict(err error) string {
	switch {
	case err == nil:
		return "y"
	case problem.Invalid.Is(err):
		return "-"
	}
	return "?"
}

func TestRuntimeAPIIsRefusedInsideAnAllowedRange(t *testing.T) {
	r := Rules{Private: true, Allow: mustAllow(t, "127.0.0.0/8"), RuntimeAPI: "127.0.0.1:9001"}
	for address, want := range map[string]string{
		"127.0.0.1:9001": "-", "127.0.0.2:9001": "-", "[::1]:9001": "-", "[::ffff:127.0.0.1]:9001": "-",
		"127.0.0.1:9002": "y", "10.0.0.1:9001": "y",
	} {
		if got := verdict(r.check(netip.MustParseAddrPort(address), true)); got != want {
			t.Errorf("%s: got %s, want %s", address, got, want)
		}
	}
}

func TestParseAllow(t *testing.T) {
	got := fmt.Sprint(mustAllow(t, " 10.1.2.3/8,,127.0.0.1\n::1  ::ffff:192.168.0.0/112,"))
	if want := "[10.0.0.0/8 127.0.0.1/32 ::1/128 192.168.0.0/16]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	for _, bad := range []string{"localhost", "10.0.0.0/33", "10.0.0.1:80", "*", "fe80::1%eth0"} {
		if _, err := ParseAllow("10.0.0.0/8," + bad); err == nil || !strings.Contains(err.Error(), fmt.Sprintf("%q", bad)) {
			t.Errorf("%s: got %v, want an error that names it", bad, err)
		}
	}
}
