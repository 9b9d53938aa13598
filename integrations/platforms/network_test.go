//go:build platforms && linux

package platforms

import "testing"

// serveOutside starts a server outside the session, for as long as the script runs.
const serveOutside = `echo ` + secret + ` >"$top/index.html"
	busybox httpd -f -p 127.0.0.1:$port -h "$top" & server=$!
	trap 'kill $server; rm -r "$top"' EXIT
	until busybox nc 127.0.0.1 $port </dev/null 2>/dev/null; do sleep 0.1; done
	`

// judgesConnections is for a platform that has loopback and no other network.
func judgesConnections(t *testing.T, sh shell) {
	sh = sh.inProject()
	const fetch = "busybox wget -qO- http://127.0.0.1:$port/"
	t.Run("network", func(t *testing.T) {
		out := sh.expect(t, 1, "port=8001;"+serveOutside+"ackit run -- "+fetch)
		confined(t, out)
		contains(t, out, "ackit allow port 8001")
		contains(t, sh.expect(t, 0, "port=8002;"+serveOutside+"ackit run --allow-port $port -- "+fetch), secret)

		const serveInside = `echo inside >index.html; busybox httpd -p 127.0.0.1:$port; `
		out = sh.expect(t, 1, "export port=8003; ackit run --allow-host allowed.test -- sh -c "+
			quote(serveInside+fetch+"; busybox nc other.test 80 </dev/null"))
		contains(t, out, "inside\n", "ackit allow host other.test")
	})
}
