package mocknet

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"math/big"
	"net"
	"net/http"
	"net/netip"
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/net/dns/dnsmessage"
)

func addressOf(name string) netip.Addr {
	address := "198.51.100.20"
	switch {
	case name == "six.test":
		address = "2001:db8:1::10"
	case name == "private.wild.test":
		address = "10.9.8.7"
	case name == "loopback.wild.test":
		address = "127.0.0.1"
	case name == "proxy.test":
		address = "192.0.2.2"
	case name == "allowed.test" || strings.HasSuffix(name, ".wild.test"):
		address = "198.51.100.10"
	}
	return netip.MustParseAddr(address)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// serveInternet returns only on failure.
func serveInternet() error {
	if err := shell(internetScript); err != nil {
		return err
	}
	log.SetFlags(0)
	log.SetOutput(must(os.OpenFile(Log, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)))
	if err := os.Chmod(Log, 0o666); err != nil { // so that a test can empty it
		return err
	}
	failed := make(chan error)
	serveHTTP := func(listener net.Listener, handler http.HandlerFunc) {
		failed <- (&http.Server{Handler: handler, ErrorLog: log.New(io.Discard, "", 0)}).Serve(listener)
	}
	go serveHTTP(listen(80), servePage)
	go serveHTTP(listen(8080), servePage)
	authority := newAuthority()
	go serveHTTP(tls.NewListener(listen(443), authority), servePage)
	go serveHTTP(listen(3128), serveProxy)
	go serveHTTP(tls.NewListener(listen(3129), authority), serveProxy)
	go serveEach(listen(22), func(conn net.Conn) { fmt.Fprintf(conn, "SSH-2.0-mock %s\r\n", conn.LocalAddr()) })
	go serveEach(listen(7), func(conn net.Conn) { _, _ = io.Copy(conn, conn) })
	go serveEach(listen(53), func(net.Conn) {})
	go serveDatagrams(must(net.ListenPacket("udp", ":7")), func(message []byte) []byte {
		log.Printf("udp %s", message)
		return message
	})
	go serveDatagrams(must(net.ListenPacket("udp", "192.0.2.2:53")), answerDNS)
	fmt.Println("ready")
	return <-failed
}

type loggingListener struct{ net.Listener }

func listen(port int) net.Listener {
	return loggingListener{must(net.Listen("tcp", ":"+strconv.Itoa(port)))}
}

func (l loggingListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err == nil {
		log.Printf("tcp %s", conn.LocalAddr())
	}
	return conn, err
}

func serveEach(listener net.Listener, serve func(net.Conn)) {
	for {
		conn := must(listener.Accept())
		go func() {
			defer conn.Close()
			serve(conn)
		}()
	}
}

func serveDatagrams(conn net.PacketConn, answer func([]byte) []byte) {
	for message := make([]byte, 1500); ; {
		if n, from, err := conn.ReadFrom(message); err == nil {
			_, _ = conn.WriteTo(answer(message[:n]), from)
		}
	}
}

func answerDNS(query []byte) []byte {
	var message dnsmessage.Message
	if message.Unpack(query) != nil || len(message.Questions) != 1 {
		return nil
	}
	question := message.Questions[0]
	name := strings.TrimSuffix(question.Name.String(), ".")
	log.Printf("dns %s", name)
	header := dnsmessage.ResourceHeader{Name: question.Name, Class: question.Class}
	message.Response, message.RecursionAvailable, message.Additionals = true, true, nil
	if addr := addressOf(name); addr.Is4() && question.Type == dnsmessage.TypeA {
		message.Answers = []dnsmessage.Resource{{Header: header, Body: &dnsmessage.AResource{A: addr.As4()}}}
	} else if addr.Is6() && question.Type == dnsmessage.TypeAAAA {
		message.Answers = []dnsmessage.Resource{{Header: header, Body: &dnsmessage.AAAAResource{AAAA: addr.As16()}}}
	}
	return must(message.Pack())
}

func servePage(w http.ResponseWriter, request *http.Request) {
	log.Printf("http %s %s%s", request.Method, request.Host, request.URL.RequestURI())
	if port, found := strings.CutPrefix(request.URL.Path, "/visit/"); found {
		conn, err := net.Dial("tcp", "192.0.2.1:"+port)
		if fmt.Fprintln(w, err == nil); err == nil {
			conn.Close()
		}
		return
	}
	if serveLogin(w, request) || serveProvider(w, request) {
		return
	}
	size, _ := strconv.Atoi(strings.TrimPrefix(request.URL.Path, "/bytes/"))
	if size == 0 {
		fmt.Fprintln(w, "hello from", request.Context().Value(http.LocalAddrContextKey))
		return
	}
	w.Header().Set("Content-Length", strconv.Itoa(size))
	for chunk := make([]byte, 1<<20); size > 0; size -= len(chunk) {
		if _, err := w.Write(chunk[:min(size, len(chunk))]); err != nil {
			return
		}
	}
}

// serveProxy tunnels to few ports, as companies' proxies do.
func serveProxy(w http.ResponseWriter, request *http.Request) {
	log.Printf("proxy %s %s", request.Method, request.Host)
	host, port, _ := net.SplitHostPort(request.Host)
	switch {
	case request.Header.Get("Proxy-Authorization") != "Basic "+base64.StdEncoding.EncodeToString([]byte("user:password")):
		w.WriteHeader(http.StatusProxyAuthRequired)
	case request.Method != http.MethodConnect:
		fmt.Fprintln(w, "hello from the proxy, for", request.URL)
	case port != "443" && port != "22":
		w.WriteHeader(http.StatusForbidden)
	default:
		server := must(net.Dial("tcp", net.JoinHostPort(addressOf(host).String(), port)))
		defer server.Close()
		client, _, err := http.NewResponseController(w).Hijack()
		defer must(client, err).Close()
		fmt.Fprint(client, "HTTP/1.1 200 OK\r\n\r\n")
		go func() {
			_, _ = io.Copy(server, client)
			server.Close()
		}()
		_, _ = io.Copy(client, server)
	}
}

// newAuthority writes the CA's file, and certifies any name that a client asks for.
func newAuthority() *tls.Config {
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	valid := x509.Certificate{SerialNumber: big.NewInt(1), NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(24 * time.Hour)}
	template := valid
	template.Subject, template.IsCA, template.BasicConstraintsValid, template.KeyUsage = pkix.Name{CommonName: "mocknet"}, true, true, x509.KeyUsageCertSign
	ca := must(x509.ParseCertificate(must(x509.CreateCertificate(rand.Reader, &template, &template, key.Public(), key))))
	must(0, os.WriteFile(CA, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: ca.Raw}), 0o644))
	return &tls.Config{GetCertificate: func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
		leaf := valid
		leaf.SerialNumber, leaf.Subject, leaf.DNSNames = nil, pkix.Name{CommonName: "host"}, strings.Fields(hello.ServerName)
		certificate, err := x509.CreateCertificate(rand.Reader, &leaf, ca, key.Public(), key)
		return &tls.Certificate{Certificate: [][]byte{certificate}, PrivateKey: key}, err
	}}
}
