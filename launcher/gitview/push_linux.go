package gitview

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"ackit/guard/fsutil"
	"ackit/guard/git"
	"ackit/internal/hint"
	"ackit/launcher/gitview/internal/odb"
	"ackit/sandbox/callout"
)

// A push that needs a hidden blob goes through a remote helper, as in gitremote-helpers(7), so that
// git still matches the refs, runs the pre-push hook and reports. The helper is an alias that relays
// git's requests to the launcher, over a socket that it gets by opening a file.
const remoteHelper = "remote-ackit"

func (r *repository) pushSocket() string { return filepath.Join(r.dir, "ackit-push") }

func (r *repository) remoteHelperAlias() string {
	script := `!relay() { exec 3<>` + hint.ShellWord(r.pushSocket()) + ` 4<&0; printf '%s\n' "$1" >&3; cat <&4 >&3 & ` +
		`while IFS= read -r line; do case $line in 1*) printf '%s\n' "${line#1}";; *) printf '%s\n' "${line#2}" >&2;; esac; done <&3; }; relay`
	return "[alias]\n" + remoteHelper + " = " + configString(script) + "\n"
}

// pushSettings sends through the helper the remotes of the user's that may lack a hidden blob.
func (q *request) pushSettings() (settings, note string) {
	h := q.callerWorktree().helper().forTransfer()
	remotes := h.userRemotes()
	operands := q.process.operands("--repo", "--receive-pack", "--exec", "-o", "--push-option")
	if len(operands) > 0 && !slices.Contains(remotes, operands[0]) {
		return "", "hidden content is pushed only to remotes that the user configured. If this push fails on missing objects, ask the user to run it outside the session."
	}
	for _, remote := range remotes {
		if len(operands) > 0 && remote != operands[0] {
			continue
		}
		if blobs, err := h.hiddenBlobs(nil, "--branches", "--tags", "HEAD", "--not", "--remotes="+remote); err != nil || len(blobs) > 0 {
			settings += "[remote " + configString(remote) + "]\nvcs = ackit\n"
		}
	}
	return settings, ""
}

func (h helper) hiddenBlobs(revisions []string, args ...string) (blobs []odb.ID, err error) {
	command := []string{"rev-list", "--objects", "--no-object-names", "--missing=allow-any", "--ignore-missing", "--stdin"}
	listing, err := h.git([]byte(strings.Join(revisions, "\n")), slices.Concat(command, args, []string{"--"})...)
	h.mutex.Lock()
	defer h.mutex.Unlock()
	for _, word := range strings.Fields(listing) {
		if id := odb.ParseID(h.format, word); h.visibility.hidden[id] != "" {
			blobs = append(blobs, id)
		}
	}
	return blobs, err
}

// servePush gives the relay its socket.
func (q *request) servePush() callout.Answer {
	w, found := q.view.worktreeAt(q.process.dir())
	if !found {
		w = q.view.main.worktreeOf(q.view.main.dir)
	}
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return failure(err)
	}
	p := &push{helper: w.helper().forTransfer(), socket: os.NewFile(uintptr(pair[0]), "push")}
	p.caller = q.process.processID
	go p.serve()
	return serveFile(os.NewFile(uintptr(pair[1]), "push"), nil)
}

// A push is one conversation with git.
type push struct {
	helper
	socket  *os.File
	remote  string
	options []string
	// theirs are the commits that the remote has listed, each as an exclusion.
	theirs []string
}

// write writes to git, or with stream 2 to its standard error.
func (p *push) write(stream int, text string) {
	for line := range strings.Lines(text) {
		fmt.Fprintf(p.socket, "%d%s\n", stream, strings.TrimSuffix(line, "\n"))
	}
}

func (p *push) serve() {
	defer p.socket.Close()
	if err := p.serveRequests(bufio.NewScanner(p.socket)); err != nil {
		p.write(2, "ackit: "+fsutil.Printable(err.Error())+".")
	}
}

func (p *push) serveRequests(lines *bufio.Scanner) error {
	lines.Scan()
	if p.remote = lines.Text(); !slices.Contains(p.userRemotes(), p.remote) {
		return errors.New("hidden content is pushed only to remotes that the user configured; ask the user to push outside the session")
	}
	var refspecs []string
	for lines.Scan() {
		var err error
		switch request, argument, _ := strings.Cut(lines.Text(), " "); {
		case request == "capabilities":
			p.write(1, "push\noption\nobject-format\n\n")
		case request == "option":
			p.write(1, p.setOption(argument))
		case request == "list":
			err = p.list()
		case request == "push":
			refspecs = append(refspecs, argument)
		case len(refspecs) > 0:
			err, refspecs = p.send(refspecs), nil
		default:
			return nil
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (p *push) setOption(option string) (reply string) {
	name, value, _ := strings.Cut(option, " ")
	if unquoted, err := strconv.Unquote(value); err == nil {
		value = unquoted
	}
	switch name {
	case "verbosity", "progress", "object-format", "force-if-includes": // git has seen to these
	case "dry-run", "atomic":
		if value == "true" {
			p.options = append(p.options, "--"+name)
		}
	case "push-option":
		p.options = append(p.options, "--push-option="+value)
	case "cas":
		p.options = append(p.options, "--force-with-lease="+value)
	default:
		return "unsupported"
	}
	return "ok"
}

func (p *push) list() error {
	url, err := p.git(nil, "remote", "get-url", "--push", "--", p.remote)
	if err != nil {
		return err
	}
	if url = strings.TrimSpace(url); p.isRemoteName(url) {
		return errors.New("a remote is named after another's URL")
	}
	listing, err := p.git(nil, "ls-remote", "--refs", "--", url)
	if err != nil {
		return err
	}
	for line := range strings.Lines(listing) {
		id, _, _ := strings.Cut(line, "\t")
		p.theirs = append(p.theirs, "^"+id)
	}
	p.write(1, ":object-format "+string(p.format)+"\n"+strings.ReplaceAll(listing, "\t", " ")+"\n")
	return nil
}

func (h helper) isRemoteName(name string) bool {
	return slices.ContainsFunc(h.config(), func(s git.Setting) bool { return s.Section == "remote" && s.Subsection == name })
}

func (p *push) send(refspecs []string) error {
	if err := errors.Join(p.checkBlobs(refspecs), p.openRefWindow()); err != nil {
		return err
	}
	sender := p.helper
	sender.readsHidden = true
	command := []string{"-c", "remote." + p.remote + ".mirror=false", "push", "--porcelain", "--no-verify", "--no-follow-tags", "--recurse-submodules=no", "--no-signed"}
	report, messages, err := sender.run(nil, slices.Concat(command, p.options, []string{"--", p.remote}, refspecs)...)
	var results string
	for line := range strings.Lines(report) {
		fields := strings.Split(strings.TrimSuffix(line, "\n"), "\t")
		if len(fields) < 3 {
			continue
		}
		ref := fields[1][strings.LastIndexByte(fields[1], ':')+1:]
		if _, why, _ := strings.Cut(fields[2], "("); fields[0] == "!" {
			results += "error " + ref + " " + strings.TrimSuffix(why, ")") + "\n"
		} else {
			results += "ok " + ref + "\n"
		}
	}
	for line := range strings.Lines(messages) {
		if results == "" || strings.HasPrefix(line, "remote:") {
			p.write(2, line)
		}
	}
	if results == "" {
		return err
	}
	p.write(1, results+"\n")
	return nil
}

// checkBlobs refuses to push a hidden blob that nobody committed, and one that points to a file of Git
// LFS, which the pre-push hook has not uploaded because it saw a stand-in.
func (p *push) checkBlobs(refspecs []string) error {
	var sources []string
	for i, refspec := range refspecs {
		source, _, _ := strings.Cut(strings.TrimPrefix(refspec, "+"), ":")
		if source == "" {
			continue
		}
		// What is checked must be what is sent, whatever the name comes to mean.
		id, err := p.git(nil, "rev-parse", "--verify", "--end-of-options", source)
		if id = strings.TrimSpace(id); err == nil {
			_, err = p.git(nil, "rev-parse", "--verify", id+"^{commit}")
		}
		if err != nil {
			return err
		}
		refspecs[i] = strings.Replace(refspec, source, id, 1)
		sources = append(sources, id)
	}
	if len(sources) == 0 {
		return nil
	}
	blobs, err := p.hiddenBlobs(append(sources, p.theirs...))
	p.mutex.Lock()
	defer p.mutex.Unlock()
	reader := p.store.NewReader()
	for _, id := range blobs {
		if p.visibility.hidden[id] == danglingMessage {
			return errors.New("this push has hidden content that the user never committed")
		}
		if content, _ := reader.Read(id, odb.Blob); lfsName(content) != "" {
			return errors.New("this push has a guarded file that is kept in Git LFS, which can't be uploaded from a session; ask the user to push outside")
		}
	}
	return err
}
