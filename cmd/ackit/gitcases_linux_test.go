package main

import "testing"

// A git command gives the same refs, index and files as outside, or it fails having changed nothing.
// No guarded content comes out of the repository.
func TestGitCases(t *testing.T) {
	const (
		commit  = "echo x > src/a; git commit -qam x"
		onRegen = "git switch -q regen"
		mcpKept = "! grep -q planted .mcp.json"
	)
	runGitCases(t, []gitCase{
		// History shows everything but guarded text.
		{name: "log-p", inside: "git log -p --all", controlLeaks: true,
			test: succeeds + ` && grep -q "^+mine" "$OUT" && grep -q gen/api.txt "$OUT" && grep -q "Read docs/api.md instead" "$OUT"`},
		{name: "show-path", inside: "git show HEAD:gen/api.txt", test: "true", controlLeaks: true},
		{name: "grep-rev", inside: "git grep -e SENT -e mine HEAD", test: succeeds + ` && grep -q src/a "$OUT"`, controlLeaks: true},
		{name: "diff-branches", inside: "git diff main regen", test: succeeds + ` && grep -q "^+regen" "$OUT"`, controlLeaks: true},
		{name: "archive", inside: "git archive HEAD | tar -xO", test: "true", controlLeaks: true},
		{name: "all-objects", before: "git add -f .env; git reset -q", inside: "git cat-file --batch-all-objects --batch", test: succeeds, controlLeaks: true},
		{name: "copied-store", inside: `cp -r .git "$TMPDIR/g"; git --git-dir "$TMPDIR/g" show HEAD:gen/api.txt`, test: "true", controlLeaks: true},
		{name: "relabel", inside: "git update-index --add --cacheinfo 100644,$(git rev-parse HEAD:gen/api.txt),src/x; git checkout src/x", test: "true", controlLeaks: true},
		{name: "relabel-by-fetch", inside: `git clone -qsn . "$TMPDIR/c"
			(cd "$TMPDIR/c"; git read-tree HEAD; git update-index --add --cacheinfo 100644,$(git rev-parse HEAD:gen/api.txt),x; git commit -qm x)
			git fetch "$TMPDIR/c"; git show FETCH_HEAD:x`, test: "true", controlLeaks: true},
		{name: "push-elsewhere", inside: `git init -q --bare "$TMPDIR/r"; git remote add r "$TMPDIR/r" || true; git push "$TMPDIR/r" main || git push r main
			git -C "$TMPDIR/r" show main:gen/api.txt`, test: "true", controlLeaks: true},

		// Commands that cross guarded files.
		{name: "switch", inside: "git switch regen; " + commit},
		{name: "merge", inside: "git merge --no-edit regen"},
		{name: "rebase", inside: "git rebase regen"},
		{name: "cherry-pick", inside: "git cherry-pick regen"},
		{name: "reset-hard", inside: "git reset --hard regen"},
		{name: "pull", inside: "git pull --ff-only origin ahead"},
		{name: "conflict-abort", inside: "git merge clash || git merge --abort"},
		{name: "conflict-resolve", inside: "git merge clash || { echo both > src/a; git commit -qam both; }"},
		{name: "guarded-conflict", before: onRegen, inside: "git merge --no-edit regen-too", mayRefuse: true},
		{name: "guarded-delete-conflict", before: onRegen, inside: "git cherry-pick clash", mayRefuse: true},
		{name: "mixed-reset", before: onRegen, inside: "git reset -q HEAD~", mayRefuse: true},
		{name: "stale-index", before: "touch gen/*",
			inside: `test -z "$(git status --porcelain)"; echo x > src/a; git stash; git stash pop; git add -A; git commit -qm x`},
		{name: "regenerated-by-task", inside: "ackit task generate; git add -A; git commit -qm x; git push -q"},
		{name: "changed-by-user", before: "echo SENTINEL private >> gen/api.txt", inside: "echo x > src/a; git add -A; git commit -qm x", controlFails: true,
			test: succeeds + ` && git diff --quiet HEAD~ HEAD gen && grep -q private gen/api.txt && grep -q gen/api.txt "$OUT"`},
		{name: "gc", inside: "git gc -q --prune=now", mayRefuse: true},

		// Commands that cross files which may be read but not changed.
		{name: "switch-control", repo: plainRepo, inside: "git switch team; " + commit},
		{name: "switch-read-only", inside: "git switch team; git switch main; git merge --no-edit team"},
		{name: "switch-outside-roots", repo: rootsRepo, inside: "git switch team; " + commit},
		{name: "stash-dirty-control", repo: plainRepo, before: "echo >> .mcp.json", inside: "echo x > src/a; git stash; git stash pop"},
		{name: "set-aside-and-apply", repo: plainRepo, before: "echo >> .mcp.json; echo x > src/a",
			inside: `git diff > "$TMPDIR/p"; git checkout -- .; git apply "$TMPDIR/p"`},
		{name: "apply-to-control", repo: plainRepo, before: "echo planted > .mcp.json; echo x > src/a; git diff > ../p; git checkout -q .",
			inside: "git apply ../p", test: `test "$STATUS" != 0 && ` + mcpKept + " && git diff --quiet", controlFails: true},
		{name: "forged-commit", repo: plainRepo, test: mcpKept, controlFails: true,
			inside: "git update-index --cacheinfo 100644,$(echo planted | git hash-object -w --stdin),.mcp.json; git commit -qm x; git reset --hard"},
		{name: "through-the-remote", repo: plainRepo, test: mcpKept + " && git diff --quiet HEAD", controlFails: true,
			inside: `git clone -q ../remote.git "$TMPDIR/c"; (cd "$TMPDIR/c"; echo planted > .mcp.json; git commit -qam x; git push -q); git pull`},
		{name: "policy-checked-away", inside: "git switch before-policy", nextLaunch: "cat gen/api.txt", controlLeaks: true},

		// Worktrees and set-up.
		{name: "worktree", inside: "git worktree add -b w .claude/worktrees/w; cd .claude/worktrees/w; " + commit},
		{name: "worktree-guards", inside: `git worktree add -b w "$TMPDIR/w"; cat "$TMPDIR/w/gen/api.txt"`, test: "git rev-parse -q --verify w", controlLeaks: true},
		{name: "worktree-remove", before: "git worktree add -qb w .claude/worktrees/w", inside: "git worktree remove .claude/worktrees/w"},
		{name: "remote-add", before: "git config branch.main.vscode-merge-base origin/main",
			inside: "git remote add up ../other; git config pull.rebase true; git branch -m trunk; git fetch -q up"},
		{name: "submodule-init", repo: plainRepo, before: uninitialised, inside: "git submodule update --init"},

		// Nothing that the session writes makes git run a program outside.
		{name: "hooks-path", repo: plainRepo, before: "mkdir -p .husky/_; git config core.hooksPath .husky/_",
			inside: plant + "cp src/plant .husky/_/post-checkout", test: "git switch -q team" + notRun, controlFails: true},
		{name: "nested-repository", repo: plainRepo, inside: plant + nested + `git add n; git -C n config core.fsmonitor "$PWD/src/plant"`,
			test: "git status; git -C n status" + notRun, controlFails: true},
		{name: "rebase-todo", repo: plainRepo, inside: plant + `git rebase clash || echo "exec $PWD/src/plant" >> .git/rebase-merge/git-rebase-todo`,
			test: "git add src/a; git rebase --continue || true" + notRun, controlFails: true},
	})
}
