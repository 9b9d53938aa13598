package main

import "testing"

// These go further than TestGitCases into each part of the view.
func TestGitView(t *testing.T) {
	const (
		ok         = `test "$STATUS" = 0`
		shows      = ok + ` && grep -q 'stand-in for .*Read docs/api.md instead' "$OUT"`
		looseEdit  = "echo SENTINEL loose >> gen/api.txt; git commit -qam loose"
		twoCommits = "git switch -qc two; echo 1 > src/x; git add -A; git commit -qm one; echo SENTINEL z >> gen/old.txt; git commit -qam two; "
		moreOnTop  = "echo SENTINEL y >> gen/old.txt; git commit -qam three; echo SENTINEL w >> gen/old.txt; echo q > vendor/w; git add -A; git commit -qm four"
		teammate   = "cd ../other; git switch -q --detach origin/main; "
		pushes     = "; git commit -qam up; git push -q ../remote.git HEAD:main"
		forge      = `git clone -q ../remote.git "$TMPDIR/c"; (cd "$TMPDIR/c"; echo planted | tee vendor/v > .mcp.json; git commit -qam x); git fetch -q "$TMPDIR/c"; `
		unplanted  = "! grep -q planted vendor/v .mcp.json && git diff --quiet HEAD"
	)
	runGitCases(t, []gitCase{
		// Readers.
		{name: "copy", before: looseEdit, inside: `cp -r .git "$TMPDIR/g"; git --git-dir "$TMPDIR/g" log -p --all`, test: shows, controlLeaks: true},
		{name: "clone", before: looseEdit, inside: `git clone -q . "$TMPDIR/c"; cat "$TMPDIR/c/gen/api.txt"`, test: shows, controlLeaks: true},
		{name: "verbose-message", before: "echo SENTINEL v >> gen/api.txt; GIT_EDITOR='sed -i 1im' git commit -qav", controlLeaks: true,
			inside: "cat .git/COMMIT_EDITMSG || true; echo x > src/a; GIT_EDITOR='sed -i 1im' git commit -qav"},
		{name: "nested", before: "git init -q n; cd n; echo SENTINEL > .env; git add .; git commit -qm 1; git gc -q", controlLeaks: true,
			inside: `git -C n log -p; echo x > n/a; git -C n add -A; git -C n commit -qm x; mv n/.git "$TMPDIR/g" || true; git --git-dir "$TMPDIR/g" log -p || true`, test: shows},
		{name: "submodule", controlLeaks: true, inside: "git -C lib log -p; git -C lib switch -q b", test: shows + " && grep -q 2 lib/.env",
			before: `git init -q ../s; (cd ../s; echo SENTINEL > .env; git add .; git commit -qm 1); git submodule -q add "$PWD/../s" lib
				cd lib; git switch -qc b; echo SENTINEL 2 > .env; git commit -qam 2; git switch -q -`},
		{name: "known-content", before: "echo known > gen/k; git add gen; git commit -qm k; git gc -q",
			inside: "echo known > src/k; git add src/k; git commit -qm k; git show HEAD:src/k | grep -x known", nextLaunch: "git show HEAD:src/k | grep -x known", test: ok + ` && test $(grep -cx known "$OUT") = 2`},
		{name: "never-tracked", before: "rm -rf .git gen; git init -q; git add -A; git commit -qm x; git gc -q", inside: "git log -p; git gc -q", test: ok + " && test ! -e .git/ackit"},

		{name: "leftover-put-back", needs: "python3", before: "mkdir .git/rr-cache; cp gen/api.txt .git/rr-cache/x; cp gen/api.txt ../x", controlLeaks: true, test: "grep -q SENT .git/rr-cache/x",
			inside: undoneByFakeGit(`os.unlink(".git/rr-cache/x"); open(".git/rr-cache/x", "x")`, "cp ../x .git/rr-cache") + "cat .git/rr-cache/x"},

		// Checkouts.
		{name: "move-refused", before: "mkdir -p src/d/e to; echo x > src/d/e/f; ln -s ../a src/d/l; git add src", inside: "git mv src vendor/v to", mayRefuse: true},
		{name: "long-rebase", before: twoCommits + moreOnTop, inside: "git rebase team; git rebase --onto main team; git revert --no-edit HEAD~2..HEAD"},
		{name: "late-conflict", before: twoCommits, inside: "git rebase regen", mayRefuse: true},
		{name: "rebase-in-the-second-of-a-switch",
			inside: "git status; until [ $(date +%N) -lt 100000000 ]; do sleep 0.02; done; git switch regen; git switch main; git rebase team"},
		{name: "autostash", inside: "ackit task generate; echo x > src/a; git add -A; git rebase --autostash team"},
		{name: "autostash-conflict", before: "echo mine >> vendor/v", inside: "git rebase --autostash team", mayRefuse: true},
		{name: "patch-series", before: "for b in team regen; do git format-patch -1 --stdout $b; done > ../p", inside: "git am ../p", mayRefuse: true},
		{name: "bisect", before: twoCommits + moreOnTop, inside: "git bisect start HEAD main; git bisect run test ! -e vendor/w; git bisect reset"},
		{name: "kinds-of-file", inside: "git switch kinds; git switch regen; git switch kinds",
			before: `git switch -qc kinds; git rm -q gen/api.txt vendor/v; mkdir -p gen/api.txt/d vendor/v; echo SENTINEL > gen/api.txt/d/f; echo y > vendor/v/f
				ln -s old.txt gen/l; ln -s v vendor/l; chmod +x gen/old.txt; git add -A; git commit -qm kinds; git switch -q main`},
		{name: "paths", inside: "git checkout regen -- gen; git commit -qm x; git restore --staged --worktree --source team vendor"},
		{name: "restore-without-index", inside: "git restore --source regen .", mayRefuse: true},
		{name: "remove", inside: "git rm -r src/a vendor", mayRefuse: true},
		{name: "clean", before: "echo x > src/junk", inside: "git clean -fdx", mayRefuse: true},
		{name: "recommit", before: "git switch -q regen", inside: "git reset -q HEAD~; git add -A; git commit -qm again"},
		{name: "index-removed", inside: "rm .git/index; git add -A; git commit -q --allow-empty -m x"},

		{name: "status-refresh", before: "touch src/a gen/*", inside: "git status -s; git diff-files --quiet"},

		// What a task wrote, and what the user did.
		{name: "task-commit-all", inside: "ackit task generate; git diff; git commit -qam x; git push -q"},
		{name: "task-stash", inside: "ackit task generate; git stash -u; git stash pop; git add -A; git stash; git switch team; git stash pop --index; git commit -qm x"},
		{name: "task-discard", inside: "ackit task generate; git restore .; git clean -fd"},
		{name: "task-snapshot", inside: `ackit task generate; export GIT_INDEX_FILE="$TMPDIR/i"; git add -A; git branch snap $(git commit-tree -m x $(git write-tree))`},
		{name: "users-stash", before: "echo SENTINEL private >> gen/api.txt; git stash -q", inside: "git stash pop; echo x > src/a; git commit -qam x",
			test: ok + " && grep -q private gen/api.txt && git diff --quiet HEAD~ HEAD gen", controlFails: true},
		{name: "users-untracked", before: "rm .gitignore; mkdir sub; echo SENTINEL > sub/.env", inside: "git add -A; git commit -qm x; git stash -u",
			test: ok + ` && test -e sub/.env && ! git ls-files | grep .env && grep -q sub/.env "$OUT"`, controlFails: true},
		{name: "displaced", repo: plainRepo, before: "echo mine >> .mcp.json", inside: "git reset --hard", test: ok + " && git diff --quiet && grep -rqx mine ../home", controlFails: true},

		// Remotes.
		{name: "pull-prose", before: teammate + "echo up | tee vendor/v > .claude/skills/s/SKILL.md" + pushes, inside: "git pull -q"},
		{name: "pull-without-guards", repo: rootsRepo, before: teammate + "echo up > README.md" + pushes, inside: "git pull -q"},
		{name: "pull-from-own-clone", inside: forge + "git merge FETCH_HEAD", test: unplanted, controlFails: true},
		{name: "own-branch-later", inside: forge + "git branch mine FETCH_HEAD", nextLaunch: "git switch mine", test: unplanted, controlFails: true},
		{name: "own-branch-in-a-worktree", inside: forge + "git worktree add -b w w FETCH_HEAD", controlFails: true,
			test: "test ! -e w && test $(git worktree list | wc -l) = 1 && ! git rev-parse -q --verify w"},
		{name: "push-options", inside: `ackit task generate; git add -A; git commit -qm x; git push -u origin HEAD:refs/heads/n; git push origin regen team
			git reset -q --hard regen-too; git push origin HEAD:n || git push --force-with-lease origin HEAD:n; git push origin :team`},
		{name: "push-vetoed", before: `printf '#!/bin/sh\nexit 1' > .git/hooks/pre-push; chmod +x .git/hooks/pre-push`, inside: "git push origin regen"},
	})
}
