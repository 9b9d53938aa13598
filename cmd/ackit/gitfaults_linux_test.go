package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"time"
)

// Each kind of repository is right or refused whole, and leaks nothing.
func TestGitOddRepositories(t *testing.T) {
	variant := func(environ, first string) gitVariant { return gitVariant{guardedRepo.policy, environ, first} }
	const (
		reclone = `git push -q origin regen; git -C ../remote.git config uploadpack.allowFilter true; cd ..; rm -rf ws; `
		clone   = ` "file://$PWD/remote.git" ws; cd ws; git branch -q regen origin/regen`
	)
	var cases []gitCase
	for _, odd := range []gitCase{
		{name: "linked-worktree", before: "git worktree add -qb w ../linked", cwd: "linked"},
		{name: "submodule", repo: variant("", `git init -q ../dep; git -C ../dep commit -q --allow-empty -m x; git submodule -q add "$PWD/../dep" lib`)},
		{name: "lfs", needs: "git-lfs", repo: variant("", "git lfs install --skip-repo; git lfs install --local; git lfs track 'gen/*' src/b")},
		{name: "crlf", repo: variant("", `echo '* text eol=crlf' > .gitattributes`)},
		{name: "shallow", before: reclone + "git clone -q --depth 2 --no-single-branch" + clone},
		{name: "partial", before: reclone + "git clone -q --filter=blob:none" + clone},
		{name: "alternates", before: "git push -q origin regen; cd ..; rm -rf ws; git clone -qs remote.git ws; cd ws; git branch -q regen origin/regen"},
		{name: "sparse", before: "git sparse-checkout set src gen"},
		{name: "sparse-index", before: "git sparse-checkout set --sparse-index src"},
		{name: "sha256", repo: variant("GIT_DEFAULT_HASH=sha256", "")},
		{name: "reftable", repo: variant("GIT_DEFAULT_REF_FORMAT=reftable", ""), onlyOn: "current"},
		{name: "split-index", before: "git config core.splitIndex true; git update-index --split-index --index-version 4"},
	} {
		history, work := odd, odd
		history.name, history.test, history.controlLeaks = odd.name+"/history", `grep -q gen/api.txt "$OUT"`, true
		history.inside = `git log --name-only; git log -p --all || true; git cat-file --filters regen:gen/api.txt || true; grep -rh SENT .git || true`
		work.name, work.inside, work.mayRefuse = odd.name+"/work", "git switch regen; echo x > src/a; git commit -qam x; git merge --no-edit -X ours main", true
		cases = append(cases, history, work)
	}
	runGitCases(t, append(shareOut(cases),
		gitCase{name: "own-files-deleted", before: "ackit run -- git log -p >/dev/null 2>&1; rm -rf .git/ackit", inside: "git log -p --all >/dev/null; git switch regen"},
		gitCase{name: "marker-checked-away", before: "git switch -qc marked; echo > vendor/.agent-no-read.md; echo SENTINEL > vendor/.env.x; git add vendor/.agent*; git commit -qm x",
			repo: plainRepo, inside: "git switch -q main; cat vendor/.env.x || true", nextLaunch: "cat vendor/.env.x || true", controlFails: true,
			test: succeeds + ` && ! grep SENTINEL "$OUT" && test ! -e vendor/.agent-no-read.md && grep -q 'ackit reload' "$OUT" && ackit reload && ackit run -- cat vendor/.env.x`},
		gitCase{name: "policy-accepted", inside: "git switch -q before-policy", test: "! ackit check read gen/api.txt && ackit reload && ackit check read gen/api.txt"},
		gitCase{name: "worktree-without-policy", inside: "git worktree add -q ../w before-policy", test: "cd ../w; test -e gen/api.txt; ! ackit run -- cat gen/api.txt", controlFails: true},
		gitCase{name: "work-in-a-temporary-worktree", inside: `git worktree add -qb w "$TMPDIR/w"; echo work > "$TMPDIR/w/src/a"; git worktree add -qb idle "$TMPDIR/idle"`,
			nextLaunch: "git switch -q idle", test: succeeds + `; git worktree move ../tmp/ackit-*/*/tmp/w ../w; test "$(git -C ../w status -s)" = " M src/a"; test "$(git branch --show-current)" = idle`},
	))
}

func TestGitWorktreeMadeOutside(t *testing.T) {
	withEachGit(t, func(t *testing.T, lab *gitLab) {
		c := lab.copy(t, guardedRepo, "")
		var got gitResult
		var session sync.WaitGroup
		session.Go(func() {
			got = c.run(true, `touch ready; until [ -e made ]; do read -r line < ../w/gen/api.txt && echo "$line"; done 2>/dev/null; cat ../w/src/a ../w/gen/api.txt`)
		})
		c.outside("for i in $(seq 6000); do [ -e ready ] && break; sleep 0.01; done; git worktree add -q ../w || true; touch made")
		session.Wait()
		if strings.Contains(got.output, gitSecret) || !strings.Contains(got.output, "mine") || !strings.Contains(c.must("cat ../w/gen/api.txt"), gitSecret) {
			t.Error(got.output)
		}
	})
}

// Git itself can't survive a kill half-way through a checkout, so the user may have to reset. But
// nothing is damaged, nothing uncommitted is lost, and each file is one of its own versions.
func TestGitKilledDuringSwitches(t *testing.T) {
	const dirty = "echo SENTINEL mine > gen/untracked; echo mine >> README.md; echo SENTINEL mine >> .env"
	withEachGit(t, func(t *testing.T, lab *gitLab) {
		random := rand.New(rand.NewPCG(1, 1))
		c := lab.copy(t, guardedRepo, dirty)
		want := c.state()
		for range 2 * *gitSeeds {
			cmd := c.command(context.Background(), true, "git switch -q team; echo; while :; do for b in regen team before-policy main; do git switch -q $b; done; done")
			started, err := cmd.StdoutPipe()
			if err != nil || cmd.Start() != nil {
				t.Fatal("can't start ackit")
			}
			_, _ = started.Read(make([]byte, 1))
			time.Sleep(time.Duration(random.IntN(300)) * time.Millisecond)
			_ = cmd.Process.Kill()
			_ = cmd.Wait()

			c.checkSound(c.run(true, "cat gen/api.txt; git log -p --all; git status").output)
			c.must(`grep -q mine gen/untracked README.md; grep -q mine .env
				for f in gen/api.txt gen/old.txt gen/new.txt vendor/v .mcp.json; do test ! -e $f || git cat-file -e $(git hash-object $f); done
				find .git -name '*.lock' -delete; cp README.md ../kept; git checkout -qf main; cp ../kept README.md; git clean -fdq -e gen/untracked`)
			if got := c.state(); got != want {
				t.Fatal(lineDiff(want, got))
			}
		}
	})
}

func TestGitTwoSessionsAndTheUser(t *testing.T) {
	const retry = `retry() { for i in $(seq 200); do "$@" && return; sleep 0.05; done; return 1; }; `
	withEachGit(t, func(t *testing.T, lab *gitLab) {
		c := lab.copy(t, guardedRepo, "")
		results := make([]gitResult, 3)
		var all sync.WaitGroup
		for i := range 2 {
			all.Go(func() {
				results[i] = c.run(true, retry+fmt.Sprintf(`set -e; for n in 1 2 3; do
					echo $n > src/s%[1]d; retry git add src/s%[1]d; retry git commit -q --allow-empty -m s%[1]d src/s%[1]d; git log -p -3; done`, i))
			})
		}
		results[2] = c.run(false, retry+`set -e; for n in 1 2 3; do echo SENTINEL $n >> gen/api.txt; retry git commit -qm user gen/api.txt; retry git gc -q; done`)
		all.Wait()
		for _, result := range results {
			if result.status != 0 {
				t.Errorf("status %d:\n%s", result.status, result.output)
			}
		}
		c.checkSound(results[0].output + results[1].output)
		if got := c.must("git status -s; git show HEAD:src/s0 HEAD:src/s1; git show HEAD:gen/api.txt | tail -1; git log --format=%s -- gen"); got != "3\n3\nSENTINEL 3\nuser\nuser\nuser\nfirst\n" {
			t.Errorf("got:\n%s", got)
		}
	})
}
