package egress

import (
	"net/netip"
	"slices"
)

// zone sorts addresses by who may reach them.
type zone int

const (
	forbidden zone = iota // nobody
	reserved              // only by the operator's list
	private               // also under Rules.Private
	public
)

func zoneOf(addr netip.Addr) zone {
	if inner, ok := carriedIPv4(addr); ok {
		// A translator delivers this on its own network, never on ours.
		if z := zoneOf(inner); z != private {
			return z
		}
		return reserved
	}
	switch {
	case !addr.IsValid(), addr.IsUnspecified(), addr.IsLinkLocalUnicast(), addr.IsMulticast(), isMetadata(addr):
		return forbidden
	case addr.IsLoopback(), addr.IsPrivate(), inRanges(addr, "100.64.0.0/10"):
		return private
	case isReserved(addr):
		return reserved
	}
	return public
}

// isMetadata knows the services of AWS, Google, Alibaba, Azure and Oracle that
// lie outside the link-local range.
func isMetadata(addr netip.Addr) bool {
	return inRanges(addr, "fd00:ec2::/32", "fd20:ce::254/128", "100.100.100.200/32", "168.63.129.16/32", "192.0.0.192/32")
}

// isReserved follows IANA's registries of special-purpose addresses.
func isReserved(addr netip.Addr) bool {
	if addr.Is4() {
		return inRanges(addr, "0.0.0.0/8", "192.0.0.0/24", "192.0.2.0/24", "192.88.99.0/24",
			"198.18.0.0/15", "198.51.100.0/24", "203.0.113.0/24", "240.0.0.0/4")
	}
	return !inRanges(addr, "2000::/3") || inRanges(addr, "2001::/23", "2001:db8::/32", "3fff::/20")
}

// carriedIPv4 returns the address inside a NAT64 or 6to4 one.
func carriedIPv4(addr netip.Addr) (netip.Addr, bool) {
	b := addr.As16()
	switch {
	case inRanges(addr, "64:ff9b::/96", "64:ff9b:1::/48"):
		return netip.AddrFrom4([4]byte(b[12:])), true
	case inRanges(addr, "2002::/16"):
		return netip.AddrFrom4([4]byte(b[2:6])), true
	}
	return netip.Addr{}, false
}

func inRanges(addr netip.Addr, ranges ...string) bool {
	return slices.ContainsFunc(ranges, func(r string) bool { return netip.MustParsePrefix(r).Contains(addr) })
}

func within(addr netip.Addr, ranges []netip.Prefix) bool {
	return slices.ContainsFunc(ranges, func(p netip.Prefix) bool { return p.Contains(addr) })
}
