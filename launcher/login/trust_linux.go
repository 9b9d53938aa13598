package login

import (
	"bytes"
	"cmp"
	"encoding/pem"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	keystore "github.com/pavlo-v-chernykh/keystore-go/v4"
	"software.sslmate.com/src/go-pkcs12"

	"ackit/guard/fsutil"
	"ackit/guard/git"
)

const maxBundleBytes = 16 << 20

// systemBundles are where distributions keep their roots.
var systemBundles = []string{
	"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem",
	"/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem", "/etc/ssl/cert.pem",
}

// Trust makes the session's clients accept the vault's certificates, beside the roots that each
// trusts already. It writes their bundles into dir, and comes after the last secret is added.
func (v *Vault) Trust(dir string) (err error) {
	hosts := v.Endpoints()
	if len(hosts) == 0 {
		return nil
	}
	if v.authority, err = newAuthority(hosts); err != nil {
		return err
	}
	if err := os.Mkdir(dir, 0o700); err != nil {
		return fmt.Errorf("can't write the logins' certificates: %w", err)
	}
	ours := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: v.authority.certificate.Raw})
	bundles := map[string]string{} // by the user's bundle that each extends
	for _, client := range v.usersBundles() {
		roots := cmp.Or(v.getenv(client.variable), client.roots)
		if bundles[roots] == "" {
			bundles[roots] = filepath.Join(dir, fmt.Sprintf("%d.pem", len(bundles)))
			if err := os.WriteFile(bundles[roots], append(certificatesIn(roots), ours...), 0o400); err != nil {
				return fmt.Errorf("can't write the logins' certificates: %w", err)
			}
		}
		v.setenv(client.variable, bundles[roots])
	}
	return nil
}

// A clientRoots is a variable that names a client's roots, and the file that it uses without it.
type clientRoots struct{ variable, roots string }

func (v *Vault) usersBundles() []clientRoots {
	system := v.getenv("SSL_CERT_FILE")
	if i := slices.IndexFunc(systemBundles, fsutil.Exists); i >= 0 {
		system = cmp.Or(system, systemBundles[i])
	}
	gitConfig, _ := git.ReadConfig(filepath.Join(v.policy.Home, ".gitconfig")) // git itself reports a fault
	clients := []clientRoots{
		{"SSL_CERT_FILE", system},
		{"CURL_CA_BUNDLE", system},
		{"GIT_SSL_CAINFO", cmp.Or(v.expandHome(gitConfig.Get("http.sslcainfo")), system)},
		{"REQUESTS_CA_BUNDLE", cmp.Or(v.getenv("CURL_CA_BUNDLE"), system)},
		{"PIP_CERT", cmp.Or(v.getenv("REQUESTS_CA_BUNDLE"), system)},
		{"CARGO_HTTP_CAINFO", system},
		{"AWS_CA_BUNDLE", system},
		{"NODE_EXTRA_CA_CERTS", ""},
		{"DENO_CERT", ""},
	}
	if file := v.npmRoots(); file != "" {
		clients = append(clients, clientRoots{"npm_config_cafile", file})
	}
	return clients
}

// certificatesIn leaves out whatever else the file holds, which could be a private key.
func certificatesIn(path string) (certificates []byte) {
	content, _ := fsutil.ReadFile(path, maxBundleBytes) // a client could not read it either
	for block, rest := pem.Decode(content); block != nil; block, rest = pem.Decode(rest) {
		if block.Type == "CERTIFICATE" || block.Type == "TRUSTED CERTIFICATE" {
			certificates = append(certificates, pem.EncodeToMemory(block)...)
		}
	}
	return certificates
}

// extendJavaStore returns Java's trust store with the vault's authority added. The only variable
// that could name one would print a line at each start.
func (v *Vault) extendJavaStore(content []byte) ([]byte, error) {
	password, store := []byte("changeit"), keystore.New()
	add := func(der []byte) error {
		certificate := keystore.Certificate{Type: "X.509", Content: der}
		return store.SetTrustedCertificateEntry(fmt.Sprint("ackit-", len(store.Aliases())), keystore.TrustedCertificateEntry{CreationTime: time.Now(), Certificate: certificate})
	}
	if store.Load(bytes.NewReader(content), password) != nil { // since Java 18 it is PKCS #12
		roots, err := pkcs12.DecodeTrustStore(content, "")
		if err != nil {
			return nil, err
		}
		for _, root := range roots {
			if err := add(root.Raw); err != nil {
				return nil, err
			}
		}
	}
	var extended bytes.Buffer
	if err := add(v.authority.certificate.Raw); err != nil {
		return nil, err
	}
	err := store.Store(&extended, password)
	return extended.Bytes(), err
}
