//go:build !linux

package config

import "ackit/guard"

// WithRegistries leaves the presets of package managers empty: they are only ever run confined.
func WithRegistries(policy *guard.Policy) (*guard.Policy, error) { return policy, nil }
