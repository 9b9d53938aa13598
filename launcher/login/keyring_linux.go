package login

import (
	"fmt"

	"github.com/godbus/dbus/v5"
	secrets "github.com/zalando/go-keyring/secret_service"
)

// Keyring implements [integrations.Vault].
func (v *Vault) Keyring(service, user string) (string, error) {
	if !hasKeyring() {
		return "", nil
	}
	secret, err := searchKeyring(service, user)
	if err != nil {
		return "", fmt.Errorf("can't read the keyring (%w); unlock it", err)
	}
	return secret, nil
}

// hasKeyring also keeps the library from starting a session bus where there is none.
func hasKeyring() bool {
	bus, err := dbus.SessionBusPrivateNoAutoStartup()
	if err != nil {
		return false
	}
	defer bus.Close()
	return bus.Auth(nil) == nil && bus.Hello() == nil &&
		bus.Object("org.freedesktop.secrets", "/org/freedesktop/secrets").Call("org.freedesktop.DBus.Peer.Ping", 0).Err == nil
}

func searchKeyring(service, user string) (string, error) {
	keyring, err := secrets.NewSecretService()
	if err != nil {
		return "", err
	}
	collection := keyring.GetLoginCollection()
	// Go's and Rust's libraries call the user "username", and Node's "account".
	for _, attribute := range []string{"username", "account"} {
		items, err := keyring.SearchItems(collection, map[string]string{"service": service, attribute: user})
		if err != nil || len(items) == 0 {
			continue // a user who has saved nothing has no collection
		}
		if err := keyring.Unlock(collection.Path()); err != nil {
			return "", err
		}
		session, err := keyring.OpenSession()
		if err != nil {
			return "", err
		}
		secret, err := keyring.GetSecret(items[0], session.Path())
		_ = keyring.Close(session)
		if err != nil {
			return "", err
		}
		return string(secret.Value), nil
	}
	return "", nil
}
