package gitview

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"ackit/guard/fsutil"
)

// fetchFirst fetches the objects that the caller is about to ask for. A remote sends changes as
// deltas on the versions that we have, which git can't apply to a stand-in. Git then finds that it
// has everything, and only moves its refs.
//
// Only the user's own remotes may send deltas on hidden blobs: another could have them copied, a byte
// at a time, into blobs whose ids tell their content.
func (q *request) fetchFirst() (note string) {
	p := q.process
	if p.has("--stdin", "--all", "--multiple") { // a lazy fetch asks for whole objects, and the others start one for each remote
		return ""
	}
	operands := p.operands("--depth", "--deepen", "--shallow-since", "--shallow-exclude", "--filter", "--refmap", "--upload-pack",
		"--negotiation-tip", "--server-option", "-o", "--jobs", "-j", "--submodule-prefix", "--recurse-submodules-default")
	w := q.callerWorktree()
	h := w.helper().forTransfer()
	h.caller = p.processID
	var remote string
	var refspecs []string
	if len(operands) > 0 {
		remote, refspecs = operands[0], operands[1:]
	} else {
		remote = h.defaultRemote()
	}
	fetch := []string{"fetch", "--quiet", "--dry-run", "--no-write-fetch-head", "--no-recurse-submodules", "--update-head-ok", "--force", "--no-prune"}
	if p.has("-t", "--tags") {
		fetch = append(fetch, "--tags")
	}
	if p.has("--depth", "--deepen", "--unshallow", "--shallow-since", "--shallow-exclude") || remote == "." {
		return "" // older commits are sent as deltas on each other
	}
	h.readsHidden = slices.Contains(h.userRemotes(), remote)
	if !h.readsHidden {
		h.checkout = w.checkout
	}
	_, err := h.git(nil, slices.Concat(fetch, []string{"--", remote}, refspecs)...)
	if err != nil && !h.readsHidden {
		err = h.fetchWhole(remote, refspecs)
	}
	if err := q.to.repo.refresh(); err != nil {
		return fsutil.Printable(err.Error())
	}
	if err != nil && (strings.Contains(err.Error(), "delta") || strings.Contains(err.Error(), "terminal prompts")) {
		return "if this fetch fails on a delta, it changes a guarded file, and the user must run it outside the session."
	}
	return ""
}

func (h helper) defaultRemote() string {
	branch, _ := h.git(nil, "symbolic-ref", "--short", "HEAD")
	if remote := h.config().Get("branch." + strings.TrimSpace(branch) + ".remote"); remote != "" {
		return remote
	}
	if remotes := h.userRemotes(); len(remotes) == 1 {
		return remotes[0]
	}
	return "origin"
}

// fetchWhole fetches into an empty repository, which gets no delta that it can't apply, and has
// that one pack what we lack.
func (h helper) fetchWhole(remote string, refspecs []string) error {
	url, err := h.git(nil, "ls-remote", "--get-url", "--", remote)
	if err != nil {
		return err
	}
	scratch := h
	scratch.gitDir = filepath.Join(h.view.policy().Session, "tmp", "ackit-fetch-"+digest(h.dir, url)[:12])
	defer removeTree(scratch.gitDir)
	if _, err := scratch.git(nil, "init", "--quiet", "--template=", "--object-format="+string(h.format)); err != nil {
		return err
	}
	fetch := []string{"fetch", "--quiet", "--update-head-ok", "--", strings.TrimSpace(url), "+refs/heads/*:refs/fetched/heads/*", "+refs/tags/*:refs/tags/*"}
	for i, refspec := range refspecs {
		if source, _, _ := strings.Cut(strings.TrimPrefix(refspec, "+"), ":"); source != "" && !strings.ContainsAny(source, "*^") && source != "tag" {
			fetch = append(fetch, fmt.Sprintf("+%s:refs/fetched/%d", source, i))
		}
	}
	if _, err := scratch.git(nil, fetch...); err != nil {
		return err
	}
	ours, err := h.git(nil, "for-each-ref", "--format=%(objectname)")
	if err != nil {
		return err
	}
	var exclusions []byte
	for _, id := range strings.Fields(ours) {
		exclusions = fmt.Appendf(exclusions, "^%s\n", id)
	}
	objects, err := scratch.git(exclusions, "rev-list", "--ignore-missing", "--objects", "--all", "--stdin")
	if err != nil {
		return err
	}
	pack, err := scratch.git([]byte(objects), "pack-objects", "--quiet", "--stdout")
	if err == nil {
		_, err = h.git([]byte(pack), "unpack-objects", "-q")
	}
	return err
}

func removeTree(path string) {
	if root, err := openRoot(filepath.Dir(path)); err == nil {
		_ = root.RemoveAll(filepath.Base(path))
		root.Close()
	}
}
