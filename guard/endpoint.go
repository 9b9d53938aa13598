package guard

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"strconv"
	"strings"

	"golang.org/x/net/idna"
)

// An Endpoint is where a TCP connection goes: a canonical name or an address, and a port.
type Endpoint struct {
	Name string
	Addr netip.Addr // never IPv4-mapped; set if Name is empty
	Port uint16
}

// EndpointAt returns the endpoint of an address.
func EndpointAt(address netip.AddrPort) Endpoint {
	return Endpoint{Addr: address.Addr().Unmap().WithZone(""), Port: address.Port()}
}

// ParseEndpoint reads HOST or HOST:PORT.
func ParseEndpoint(text string, defaultPort uint16) (Endpoint, error) {
	host, port, err := splitPort(text)
	if err != nil {
		return Endpoint{}, err
	}
	to := Endpoint{Port: defaultPort}
	if port != "" {
		if to.Port, err = parsePort(port); err != nil {
			return Endpoint{}, err
		}
	}
	if addr, err := netip.ParseAddr(host); err == nil {
		return EndpointAt(netip.AddrPortFrom(addr, to.Port)), nil
	}
	to.Name, err = CanonicalName(host)
	return to, err
}

var schemePorts = map[string]uint16{"http": 80, "ws": 80, "https": 443, "wss": 443, "socks5": 1080, "socks5h": 1080}

// EndpointOf returns the endpoint that a URL leads to. Its error does not repeat the URL, which may
// hold a password.
func EndpointOf(address string) (Endpoint, error) {
	parsed, err := url.Parse(address)
	if err != nil || schemePorts[parsed.Scheme] == 0 {
		return Endpoint{}, errors.New("is not an HTTP URL")
	}
	return ParseEndpoint(parsed.Host, schemePorts[parsed.Scheme])
}

// Host is the name or the address.
func (e Endpoint) Host() string {
	if e.Name != "" {
		return e.Name
	}
	return e.Addr.String()
}

func (e Endpoint) String() string { return net.JoinHostPort(e.Host(), strconv.Itoa(int(e.Port))) }

// IsLoopback reports whether the endpoint is on this machine wherever it is read.
func (e Endpoint) IsLoopback() bool {
	return e.Addr.IsLoopback() || e.Addr.IsUnspecified() || e.Name == "localhost" || strings.HasSuffix(e.Name, ".localhost")
}

// Entry is the narrowest entry of "network.allow" that people would write for the endpoint.
func (e Endpoint) Entry() string {
	if isWebPort(e.Port) {
		return e.Host()
	}
	return e.String()
}

func isWebPort(port uint16) bool { return port == 80 || port == 443 }

// CanonicalName returns a host name in lower-case ASCII, without a final dot.
func CanonicalName(name string) (string, error) {
	const longestName, longestLabel = 253, 63
	if len(name) > 4*longestName {
		return "", fmt.Errorf("is longer than %d characters, which no host name is", longestName)
	}
	// Real names have underscores, and hyphens in any place.
	profile := idna.New(idna.MapForLookup(), idna.StrictDomainName(false), idna.CheckHyphens(false))
	name, err := profile.ToASCII(name)
	name = strings.TrimSuffix(name, ".")
	if err != nil || len(name) > longestName {
		return "", errNoHost
	}
	var label string
	for label = range strings.SplitSeq(name, ".") {
		if label == "" || len(label) > longestLabel || strings.Trim(label, "abcdefghijklmnopqrstuvwxyz0123456789-_") != "" {
			return "", errNoHost
		}
	}
	// Some resolvers take "127.1" or "0x7f000001" for an address.
	if _, err := strconv.ParseUint(label, 0, 64); err == nil || strings.Trim(label, "0123456789") == "" {
		return "", errors.New("is neither a host name nor a whole address such as 192.0.2.1")
	}
	return name, nil
}

var errNoHost = errors.New(`is not a host name; write one such as "example.com" or "example.com:22", one to an entry`)

// splitPort takes an IPv6 address bare, or in brackets.
func splitPort(text string) (host, port string, err error) {
	switch {
	case strings.HasPrefix(text, "[") && strings.HasSuffix(text, "]"):
		return text[1 : len(text)-1], "", nil
	case !strings.HasPrefix(text, "[") && strings.Count(text, ":") != 1:
		return text, "", nil
	}
	if host, port, err = net.SplitHostPort(text); err != nil || port == "" {
		return "", "", errNoHost
	}
	return host, port, nil
}

func parsePort(text string) (uint16, error) {
	port, err := strconv.ParseUint(text, 10, 16)
	if err != nil || port == 0 {
		return 0, errors.New("needs a port from 1 to 65535")
	}
	return uint16(port), nil
}

// A HostPattern is an entry of "network.allow" or "network.deny". One of its first three fields is set.
type HostPattern struct {
	Name   string // a name, "*.name" for every name beneath it, or "*" for every host
	Range  netip.Prefix
	Preset string // a name for hosts that only the launcher knows; it matches nothing itself

	Port    uint16 // 0 for the web's two ports
	AnyPort bool
}

// ParseHostPattern reads an entry. Its error continues a sentence that starts with the entry.
func ParseHostPattern(entry string) (HostPattern, error) {
	if preset, found := strings.CutPrefix(entry, "@"); found {
		return HostPattern{Preset: preset}, checkPreset(entry)
	}
	if err := checkNoURL(entry); err != nil {
		return HostPattern{}, err
	}
	host, port, err := splitPort(entry)
	if err != nil {
		return HostPattern{}, err
	}
	pattern, err := parseHost(host)
	switch {
	case err != nil:
	case port == "*" || port == "" && host == "*":
		pattern.AnyPort = true
	case port != "":
		pattern.Port, err = parsePort(port)
	}
	return pattern, err
}

func checkNoURL(entry string) error {
	if _, rest, found := strings.Cut(entry, "@"); found && !strings.Contains(entry, "://") {
		host, _, _ := strings.Cut(rest, ":")
		return fmt.Errorf("names a user; for SSH, write %.200q", host+":22")
	}
	if !strings.Contains(entry, "://") {
		return nil
	}
	if parsed, err := url.Parse(entry); err == nil && parsed.Host != "" {
		if parsed.Scheme == "ssh" && parsed.Port() == "" {
			parsed.Host += ":22"
		}
		return fmt.Errorf("is a URL, and only whole hosts can be listed; write %.200q", parsed.Host)
	}
	return errors.New("is a URL; write only its host")
}

func parseHost(host string) (HostPattern, error) {
	if addr, err := netip.ParseAddr(host); err == nil {
		addr = addr.Unmap().WithZone("")
		return HostPattern{Range: netip.PrefixFrom(addr, addr.BitLen())}, nil
	}
	if prefix, err := netip.ParsePrefix(host); err == nil {
		if prefix.Addr().Is4In6() {
			return HostPattern{}, errors.New("is an IPv4 range in IPv6 form; write it as IPv4")
		}
		return HostPattern{Range: prefix.Masked()}, nil
	}
	name, isWildcard := strings.CutPrefix(host, "*.")
	switch first, _, hasPath := strings.Cut(host, "/"); {
	case host == "*":
		return HostPattern{Name: host}, nil
	case hasPath:
		return HostPattern{}, fmt.Errorf("is neither a range such as 192.0.2.0/24 nor a host; for the whole host, write %.200q", first)
	case strings.HasPrefix(host, "."):
		return HostPattern{}, fmt.Errorf("starts with a dot; for the names beneath it, write %.200q", "*"+host)
	case strings.Contains(name, "*"):
		return HostPattern{}, errors.New(`has "*" in the wrong place; it can only come first, as in "*.example.com"`)
	}
	name, err := CanonicalName(name)
	if isWildcard {
		name = "*." + name
	}
	return HostPattern{Name: name}, err
}

func (h HostPattern) matches(to Endpoint) bool {
	switch {
	case !h.hasPort(to.Port):
		return false
	case h.Name == "*":
		return true
	case to.Name == "":
		return h.Range.Contains(to.Addr)
	}
	suffix, isWildcard := strings.CutPrefix(h.Name, "*")
	return to.Name == h.Name || isWildcard && strings.HasSuffix(to.Name, suffix)
}

func (h HostPattern) hasPort(port uint16) bool {
	return h.AnyPort || port == h.Port || h.Port == 0 && isWebPort(port)
}

// IsName reports whether the pattern is one exact name.
func (h HostPattern) IsName() bool { return h.Name != "" && h.Name[0] != '*' }

func (h HostPattern) isEverything() bool { return h.Name == "*" && h.AnyPort }
