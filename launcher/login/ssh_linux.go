package login

import (
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
	"golang.org/x/term"

	"ackit/guard"
	"ackit/guard/fsutil"
	"ackit/launcher/control"
)

// addSSH serves an agent with the keys in ~/.ssh, unless the user has one of their own.
func (v *Vault) addSSH() error {
	if fsutil.Exists(v.getenv("SSH_AUTH_SOCK")) {
		return nil
	}
	keys, err := v.readSSHKeys()
	if err != nil {
		return err
	}
	listener, err := control.ListenIn(v.policy.Session, guard.SSHAgentName)
	if err != nil {
		return err
	}
	v.sshAgent = listener
	go serveAgent(listener, signOnly{keys})
	v.setenv("SSH_AUTH_SOCK", filepath.Join(v.policy.Session, guard.SSHAgentName))
	return nil
}

func serveAgent(listener net.Listener, keys agent.Agent) {
	const maxConnections = 64
	slots := make(chan struct{}, maxConnections)
	for {
		slots <- struct{}{}
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		go func() {
			_ = agent.ServeAgent(keys, conn) // it ends when the client hangs up
			conn.Close()
			<-slots
		}()
	}
}

// readSSHKeys takes the files that are named id_*, or that have a public key beside them.
func (v *Vault) readSSHKeys() (agent.ExtendedAgent, error) {
	keys, dir := agent.NewKeyring(), filepath.Join(v.policy.Home, ".ssh")
	problem := errors.New("~/.ssh holds no private key; make one with ssh-keygen")
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		if strings.HasSuffix(path, ".pub") || !strings.HasPrefix(entry.Name(), "id_") && !fsutil.Exists(path+".pub") {
			continue
		}
		key, err := v.readSSHKey(path)
		if err == nil {
			err = keys.Add(key)
		}
		if err != nil {
			problem = fmt.Errorf("%s: %w; or start an SSH agent, and add the key to it", v.policy.Display(path), err)
		}
	}
	if listed, _ := keys.List(); len(listed) == 0 {
		return nil, problem
	}
	return keys.(agent.ExtendedAgent), nil
}

func (v *Vault) readSSHKey(path string) (key agent.AddedKey, err error) {
	content, err := fsutil.ReadFile(path, maxSecretBytes)
	if err != nil {
		return key, err
	}
	key.Comment = v.policy.Display(path)
	key.PrivateKey, err = ssh.ParseRawPrivateKey(content)
	if _, isEncrypted := errors.AsType[*ssh.PassphraseMissingError](err); !isEncrypted {
		return key, err
	}
	terminal, err := os.OpenFile("/dev/tty", os.O_RDWR, 0)
	if err != nil {
		return key, errors.New("it needs a passphrase; launch from a terminal")
	}
	defer terminal.Close()
	fmt.Fprintf(terminal, "ackit: passphrase for %s (Enter leaves it out): ", key.Comment)
	passphrase, err := term.ReadPassword(int(terminal.Fd()))
	fmt.Fprintln(terminal)
	if err == nil {
		key.PrivateKey, err = ssh.ParseRawPrivateKeyWithPassphrase(content, passphrase)
	}
	return key, err
}

// signOnly lists keys and signs, and refuses the rest.
type signOnly struct{ agent.ExtendedAgent }

var errSignOnly = errors.New("this agent only signs")

func (signOnly) Add(agent.AddedKey) error   { return errSignOnly }
func (signOnly) Remove(ssh.PublicKey) error { return errSignOnly }
func (signOnly) RemoveAll() error           { return errSignOnly }
func (signOnly) Lock([]byte) error          { return errSignOnly }
