package guard

import (
	"net/netip"
	"strings"
	"testing"
)

func TestHostPatterns(t *testing.T) {
	for entry, want := range map[string]string{
		"Example.COM.": "example.com", "*.example.com:22": "*.example.com:22", "bücher.example": "xn--bcher-kva.example",
		"r3---sn_x.example.com": "r3---sn_x.example.com", "db:*": "db:*", "*": "*", "*:22": "*:22",
		"10.1.2.3/8:5432": "10.0.0.0/8:5432", "::ffff:192.0.2.1": "192.0.2.1", "[2001:db8::/32]:443": "[2001:db8::/32]:443", "[::1]": "::1",

		"https://example.com/a":  `is a URL, and only whole hosts can be listed; write "example.com"`,
		"https://u:p@h.example/": `write "h.example"`,
		"git@example.com:a/b":    `for SSH, write "example.com:22"`,
		"example.com/path":       `for the whole host, write "example.com"`,
		".example.com":           `write "*.example.com"`,
		"api*.example.com":       `has "*" in the wrong place`,
		"@npn":                   `is not a preset; did you mean "@npm"?`,
		"example.com:0":          "needs a port from 1 to 65535",
		"example.com:https":      "needs a port from 1 to 65535",
		"127.1":                  "nor a whole address",
		"0x7f000001":             "nor a whole address",
		"":                       "is not a host name",
		"a.com, b.com":           "is not a host name",
		"a..com":                 "is not a host name",
		"evil.test\x00.good.com": "is not a host name",
		"example.com\n":          "is not a host name",
	} {
		pattern, err := ParseHostPattern(entry)
		if err == nil && pattern.String() != want || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v and %v, want %s", entry, pattern, err, want)
		}
	}
}

func FuzzEndpoint(f *testing.F) {
	for _, seed := range []string{"example.com:22", "[::ffff:1.2.3.4]:80", "BÜCHER.example.", "１２７。0.0.1", "fe80::1%eth0"} {
		f.Add(seed)
	}
	// What was judged is what gets dialled.
	f.Fuzz(func(t *testing.T, text string) {
		if to, err := ParseEndpoint(text, 443); err == nil {
			if again, err := ParseEndpoint(to.String(), 1); again != to {
				t.Errorf("%q gave %v, and then %v and %v", text, to, again, err)
			}
		}
	})
}

func TestWhoMayAllowAHost(t *testing.T) {
	const project = "ws/" + PolicyFileName
	allow := func(hosts string) string { return `{"network": {"allow": [` + hosts + `]}}` }
	offline := []Agent{{Name: "agent", Launched: true, OfflineCommands: true}}
	for name, c := range map[string]struct {
		files   files
		options Options
		// The hosts out of a, b and c that commands may reach, and that the agent may if that differs.
		commands, agent string
	}{
		"no list":                     {commands: "abc"},
		"an empty list":               {files: files{project: allow(``)}},
		"a project narrows the open":  {files: files{project: allow(`"a"`)}, commands: "a"},
		"a project narrows the user":  {files: files{project: allow(`"b", "c"`), usersFile: allow(`"a", "b"`)}, commands: "b"},
		"a project can't widen":       {files: files{project: allow(`"*"`)}, options: Options{Flags: Flags{AllowHost: []string{"a"}}}, commands: "a"},
		"a flag widens the user's":    {files: files{usersFile: allow(`"a"`)}, options: Options{Flags: Flags{AllowHost: []string{"b"}}}, commands: "ab"},
		"a later grant adds":          {files: files{project: allow(`"a"`)}, options: Options{Flags: Flags{AddHost: []string{"b"}}}, commands: "ab"},
		"a later grant closes none":   {options: Options{Flags: Flags{AddHost: []string{"b"}}}, commands: "abc"},
		"deny wins":                   {files: files{project: `{"network": {"deny": ["a"]}}`}, options: Options{Flags: Flags{AllowHost: []string{"a", "b"}}}, commands: "b"},
		"offline commands":            {options: Options{Agents: offline}, agent: "abc"},
		"a project can't open them":   {files: files{project: allow(`"a"`)}, options: Options{Agents: offline}, agent: "a"},
		"a flag opens them":           {options: Options{Agents: offline, Flags: Flags{AllowHost: []string{"a"}}}, commands: "a", agent: "abc"},
		"the user's list is for both": {files: files{usersFile: allow(`"a"`)}, options: Options{Agents: offline}, commands: "a"},
		"so is one with @agent":       {options: Options{Agents: offline, Flags: Flags{AllowHost: []string{"a", "@agent"}}}, commands: "a"},
	} {
		t.Run(name, func(t *testing.T) {
			network := newFixture(t, c.files).load(c.options).Network
			for exempt, want := range map[bool]string{false: c.commands, true: max(c.agent, c.commands)} {
				var got string
				for _, host := range []string{"a", "b", "c"} {
					if network.DecideHost(Endpoint{Name: host, Port: 443}, Caller{Exempt: exempt}).Allowed {
						got += host
					}
				}
				if got != want {
					t.Errorf("exempt %v: got %q, want %q", exempt, got, want)
				}
			}
		})
	}
}

func TestWhereAnAllowedNameMayLead(t *testing.T) {
	load := func(allow ...string) *Network {
		return &newFixture(t, nil).load(Options{Flags: Flags{AllowHost: allow, DenyHost: []string{"203.0.113.0/24"}}}).Network
	}
	wildcard, exact, everything := load("*.example.com"), load("a.example.com"), load("*", "169.254.0.0/16")
	literal := load("a.example.com", "169.254.169.254")
	for address, want := range map[string][4]bool{
		"198.51.100.1":           {true, true, true, true},
		"10.0.0.1":               {false, true, true, true},
		"100.64.0.1":             {false, true, true, true},
		"fd12::1":                {false, true, true, true},
		"64:ff9b::10.0.0.1":      {false, true, true, true},
		"169.254.169.254":        {false, false, false, true},
		"::ffff:169.254.169.254": {false, false, false, true},
		"64:ff9b::169.254.0.1":   {},
		"100.100.100.200":        {},
		"fd00:ec2::254":          {},
		"fe80::1":                {},
		"203.0.113.9":            {},
		"::ffff:203.0.113.9":     {},
	} {
		for i, network := range []*Network{wildcard, exact, everything, literal} {
			if got := network.DecideAddress(Endpoint{Name: "a.example.com", Port: 80}, netip.MustParseAddr(address), Caller{}); got.Allowed != want[i] {
				t.Errorf("%s under list %d: got %+v", address, i, got)
			}
		}
	}
}
