// Package local asks the kernel whether an address is this machine's, and who listens there.
package local
