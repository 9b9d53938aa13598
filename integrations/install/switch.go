package install

import (
	"slices"

	"ackit/integrations"
	"ackit/integrations/hosts"
	"ackit/integrations/install/internal/settings"
)

// A switchMigration renames the old key of a host's switch for hooks. The value stays, so that an
// explicit "off" is never overridden.
type switchMigration struct{ integrations.HookSwitch }

func newSwitchMigration(it item) switchMigration {
	for _, host := range hosts.All() {
		if host.Install.Switch != nil && slices.Contains(it.Hosts, host.Name) {
			return switchMigration{*host.Install.Switch}
		}
	}
	return switchMigration{}
}

func (switchMigration) present(_ string, recorded *entry) bool { return recorded != nil }

func (m switchMigration) put(text string, _ *entry) (string, error) {
	return m.rename(text, m.OldKey, m.Key)
}

func (m switchMigration) take(text string, _ *entry) (string, error) {
	return m.rename(text, m.Key, m.OldKey)
}

func (m switchMigration) rename(text, from, to string) (string, error) {
	value, at, err := settings.TOMLValue(text, m.Table+"."+from)
	if taken, _, _ := settings.TOMLValue(text, m.Table+"."+to); value == "" || taken != "" || at < 0 {
		return text, err
	}
	return text[:at] + to + text[at+len(from):], nil
}

func isSwitchedOff(text string, s *integrations.HookSwitch) bool {
	for _, name := range []string{s.Key, s.OldKey} {
		if value, _, _ := settings.TOMLValue(text, s.Table+"."+name); value != "" {
			return value == "false"
		}
	}
	return false
}
