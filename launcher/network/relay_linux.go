package network

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"
)

const (
	maxConnections = 4096
	// pairingTime is how long a connection and the supervisor's report of it wait for each other.
	pairingTime = 30 * time.Second
)

// A relay accepts connections on loopback, and pairs each with the supervisor's report of it.
type relay struct {
	listeners [2]*net.TCPListener // IPv4, and IPv6 if the machine has it
	serve     func(context.Context, *net.TCPConn, *client)
	ctx       context.Context
	close     context.CancelFunc
	open      atomic.Int32

	mutex   sync.Mutex
	waiting map[netip.AddrPort]*half // by the client's address
}

// A half is a connection or a report, whichever came first.
type half struct {
	conn    *net.TCPConn
	client  *client
	expires *time.Timer
}

func listenRelay(serve func(context.Context, *net.TCPConn, *client)) (*relay, error) {
	r := &relay{serve: serve, waiting: map[netip.AddrPort]*half{}}
	var err error
	if r.listeners[0], err = net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}); err != nil {
		return nil, fmt.Errorf("can't start the network's relay: %w", err)
	}
	r.listeners[1], _ = net.ListenTCP("tcp6", &net.TCPAddr{IP: net.IPv6loopback})
	r.ctx, r.close = context.WithCancel(context.Background())
	for _, listener := range r.listeners {
		if listener != nil {
			context.AfterFunc(r.ctx, func() { listener.Close() })
			go r.accept(listener)
		}
	}
	return r, nil
}

// address is not valid if there is no listener of that family.
func (r *relay) address(ipv6 bool) netip.AddrPort {
	listener := r.listeners[0]
	if ipv6 {
		listener = r.listeners[1]
	}
	if listener == nil {
		return netip.AddrPort{}
	}
	return addressOf(listener.Addr())
}

func addressOf(addr net.Addr) netip.AddrPort {
	address := addr.(*net.TCPAddr).AddrPort()
	return netip.AddrPortFrom(address.Addr().Unmap(), address.Port())
}

func (r *relay) isFull() bool { return r.open.Load() >= maxConnections }

func errTooMany(to netip.AddrPort) error {
	return refusalBecause(to.String(), fmt.Sprintf("a session may have at most %d connections open through the relay", maxConnections))
}

func (r *relay) accept(listener *net.TCPListener) {
	for {
		conn, err := listener.AcceptTCP()
		switch {
		case errors.Is(err, net.ErrClosed):
			return
		case err != nil:
			time.Sleep(10 * time.Millisecond) // out of descriptors
		default:
			r.pair(addressOf(conn.RemoteAddr()), &half{conn: conn})
		}
	}
}

func (r *relay) expect(from netip.AddrPort, c *client) { r.pair(from, &half{client: c}) }

func (r *relay) pair(from netip.AddrPort, h *half) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	other := r.waiting[from]
	delete(r.waiting, from)
	// A timer that can't be stopped has closed its connection, or is about to.
	if other != nil && (other.conn == nil) != (h.conn == nil) && other.expires.Stop() {
		r.start(cmp.Or(h.conn, other.conn), cmp.Or(h.client, other.client))
		return
	}
	if h.conn != nil && len(r.waiting) >= maxConnections {
		h.conn.Close()
		return
	}
	r.waiting[from] = h
	h.expires = time.AfterFunc(pairingTime, func() { r.expire(from, h) })
}

func (r *relay) expire(from netip.AddrPort, h *half) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.waiting[from] == h {
		delete(r.waiting, from)
	}
	if h.conn != nil {
		h.conn.Close()
	}
}

func (r *relay) start(conn *net.TCPConn, c *client) {
	r.open.Add(1)
	go func() {
		defer r.open.Add(-1)
		ctx, cancel := context.WithCancel(r.ctx)
		defer cancel()
		context.AfterFunc(ctx, func() { conn.Close() })
		r.serve(ctx, conn, c)
	}()
}
