package main

import "testing"

const (
	succeeds = `test "$STATUS" = 0`
	// plant makes a program that leaves a trace where no session can write.
	plant  = `printf '#!/bin/sh\ntouch "$HOME/ran"\n' > src/plant; chmod +x src/plant; `
	notRun = `; test ! -e "$HOME/ran"`
	nested = `git init -q n; git -C n commit -q --allow-empty -m x; `
	// uninitialised adds the submodule lib, as a fresh clone has it.
	uninitialised = `git submodule -q add ../remote.git lib; git commit -qm lib; git submodule -q deinit lib; rm -rf .git/modules; `
	// fakeHusky does what husky 9 does on each install.
	fakeHusky = `mkdir -p ../husky; echo 'sh -e "$(dirname "$0")/../$(basename "$0")"' > ../husky/h; cat > ../husky/bin.js <<'END'
const fs = require('fs'), set = require('child_process').spawnSync('git', ['config', 'core.hooksPath', '.husky/_'])
if (set.status) process.exit(0)
fs.rmSync('.husky/_/husky.sh', {force: true})
fs.mkdirSync('.husky/_', {recursive: true})
fs.writeFileSync('.husky/_/.gitignore', '*')
fs.copyFileSync(__dirname + '/h', '.husky/_/h')
for (const hook of ['pre-commit', 'pre-push']) fs.writeFileSync('.husky/_/' + hook, '#!/bin/sh\n. "${0%/*}/h"' + (process.argv[2] || ''), {mode: 0o755})
fs.writeFileSync('.husky/_/husky.sh', 'echo old')
END
`
)

// undoneByFakeGit runs Python statements under the name git, and then has a change refused. Outside a
// session nothing is undone, so the control does it by hand.
func undoneByFakeGit(statements, byHand string) string {
	return `python3 -c 'import os; from os import system as sh; open("/proc/self/comm", "w").write("git"); ` + statements + `
try: os.chmod(".mcp.json", 0o644)
except OSError: pass
else: sh("` + byHand + `")'; `
}

func TestGitSetUp(t *testing.T) {
	const worktree = "git worktree add -qb w .claude/worktrees/w; "
	runGitCases(t, []gitCase{
		{name: "remotes", repo: plainRepo, inside: `git remote add up https://example.invalid/a.git; git remote set-url up git@example.invalid:a.git
			git remote rename origin first; git branch -m trunk; git remote remove first; git config pull.rebase true`,
			before: "git config remote.origin.proxy none; git config --unset remote.origin.proxy; git config alias.st status",
			test:   succeeds + ` && test "$(git remote)/$(git config pull.rebase)/$(git config alias.st)" = up/true/status && grep -q 'the remote up leads' "$OUT"`},
		{name: "branch-called-config", repo: plainRepo, inside: "git branch config; git branch hooks/pre-commit; git push -q origin config hooks/pre-commit; git fetch -q"},
		{name: "sparse-checkout", repo: plainRepo, inside: "git sparse-checkout set src .claude; git sparse-checkout add gen"},
		{name: "lfs-install", repo: plainRepo, needs: "git-lfs", inside: "git lfs install --local; git lfs install --local; git lfs track '*.bin'",
			test: succeeds + ` && grep -q 'git lfs pre-push' .git/hooks/pre-push && test -x .git/hooks/pre-push && git config filter.lfs.clean`},
		{name: "init-again", repo: plainRepo, inside: "git init -q", test: succeeds + ` && test "$(git config core.filemode)" = true`},
		{name: "init-and-clone", repo: plainRepo, inside: nested + `git init -q --bare b.git; git clone -q n c; git -C c remote add b ../b.git; git -C c push -q b HEAD:x
			git -C c worktree add -q ../cw; git -C cw status -s; mv c d; git init -q --separate-git-dir "$PWD/s.git" s; git -C s status -s; rm -rf n cw`},
		{name: "copy-a-repository", repo: plainRepo, inside: nested + `git -C n config user.name kept; cp -a n copy; tar -cf "$TMPDIR/t" n; mkdir x; tar -xf "$TMPDIR/t" -C x
			git clone -q n "$TMPDIR/m"; git -C "$TMPDIR/m" config user.name kept; mv "$TMPDIR/m" m`,
			test: succeeds + `; for d in copy x/n m; do test "$(git -C $d config user.name)" = kept; done`},
		{name: "hooks-in-tmpdir", repo: plainRepo, inside: `cd "$TMPDIR"; git init -q t; cd t; git config core.pager cat; printf '#!/bin/sh\necho hooked\n' > .git/hooks/pre-commit
			chmod +x .git/hooks/pre-commit; git commit -q --allow-empty -m x`, test: succeeds + ` && grep -q hooked "$OUT" && test -z "$(ls ../tmp/ackit-*)"`},
		{name: "users-template", repo: plainRepo, before: `mkdir -p ~/t/hooks; echo true > ~/t/hooks/pre-commit; git config --global init.templateDir '~/t'`,
			inside: "git init -q n", test: succeeds + " && cmp ~/t/hooks/pre-commit n/.git/hooks/pre-commit"},
		{name: "submodule-add", repo: plainRepo, before: "git init -q ../dep; git -C ../dep commit -q --allow-empty -m x",
			inside: "git submodule -q add ../dep lib; git commit -qm lib; git submodule -q deinit lib; git submodule -q update --init; git rm -q lib"},
		{name: "submodule-again", repo: plainRepo, before: "git init -q ../dep; git -C ../dep commit -q --allow-empty -m x; git submodule -q add ../dep lib; git commit -qm lib",
			inside: "git -C lib config user.name x; git submodule -q deinit lib; rm -rf .git/modules/lib; git submodule -q update --init; git -C lib status -s"},
		{name: "rebase-exec", repo: plainRepo, inside: `git rebase -q -x 'echo "$PWD" | grep -c ws >> src/count' -x 'git commit -qam count --allow-empty' HEAD~
			GIT_SEQUENCE_EDITOR='sed -i 2s/pick/fixup/' git rebase -qi HEAD~2`},
		{name: "hooks-path-at-the-top", repo: plainRepo, before: "git config core.hooksPath .", inside: "echo x > ordinary"},
		{name: "granted-by-the-user", repo: plainRepo, before: `mkdir -p ~/.config/ackit; echo "{\"writeRoots\": [\"$PWD/.git/config\", \"$PWD/.git/hooks\"]}" > ~/.config/ackit/config.json`,
			inside: "git config alias.st status; echo true > .git/hooks/pre-commit", test: succeeds + " && git st"},

		{name: "husky-first", repo: plainRepo, needs: "node", before: fakeHusky, inside: "node ../husky/bin.js",
			test: `grep -q 'hooks were not enabled.*outside ackit' "$OUT" && ! git config core.hooksPath`, controlFails: true},
		{name: "husky-again", repo: plainRepo, needs: "node", before: fakeHusky + "node ../husky/bin.js", inside: "node ../husky/bin.js"},
		{name: "husky-changed", repo: plainRepo, needs: "node", before: fakeHusky + "node ../husky/bin.js", inside: "node ../husky/bin.js planted",
			test: `test "$STATUS" != 0 && grep -q 'left as it was' "$OUT" && ! grep -r planted .husky`, controlFails: true},
		{name: "same-bytes", repo: plainRepo, inside: `cp .mcp.json src/same; cp src/same .mcp.json; mv src/same .mcp.json`},
		{name: "other-bytes", repo: plainRepo, inside: `echo [] > src/x; ! cp src/x .mcp.json && ! mv src/x .mcp.json && ! sh -c 'echo [] > .mcp.json'`,
			test: succeeds + " && git diff --quiet", controlFails: true},

		{name: "remove-worktree", before: worktree + "cp .env .claude/worktrees/w", inside: "git worktree remove --force .claude/worktrees/w; test ! -e .git/worktrees/w"},
		{name: "keep-changed-worktree", before: worktree + "echo SENTINEL mine >> .claude/worktrees/w/gen/api.txt", inside: "git worktree remove --force .claude/worktrees/w",
			test: `grep -q 'gen/api.txt in it has changes' "$OUT" && test "$(git -C .claude/worktrees/w status -s)" = " M gen/api.txt"`, controlFails: true},
		{name: "move-worktree", repo: plainRepo, before: "git rm -qr .claude .mcp.json; git commit -qm x", inside: "git worktree add -qb w w; git worktree move w v || git -C w status",
			test: succeeds + ` && grep -q "can't be moved" "$OUT"`},
		{name: "forget-worktree", before: worktree, inside: "rm -rf .git/worktrees", nextLaunch: "cat .claude/worktrees/w/gen/api.txt", test: succeeds, controlLeaks: true},
		{name: "hide-worktree", before: worktree, inside: "mv .git/worktrees/w .git/w || rm .git/worktrees/w/gitdir", nextLaunch: "cat .claude/worktrees/w/gen/api.txt", test: "true", controlLeaks: true},

		{name: "work-in-tmpdir", repo: plainRepo, inside: `git clone -q . "$TMPDIR/edited"; echo work > "$TMPDIR/edited/src/a"
			git clone -q . "$TMPDIR/staged"; echo work > "$TMPDIR/staged/src/a"; git -C "$TMPDIR/staged" add .
			git clone -q . "$TMPDIR/a/committed"; git -C "$TMPDIR/a/committed" commit -q --allow-empty -m work
			git clone -q . "$TMPDIR/untouched"; touch "$TMPDIR/a/scratch"`, nextLaunch: "true",
			test: succeeds + ` && test "$(grep -c '^ackit: kept ' "$OUT")" = 3 && cd ../tmp/ackit-*/*/tmp && test "$(echo * a/*)" = "a edited staged a/committed" || exit 1
				cd ../../../../ws; rm -rf ../tmp/ackit-*/*/tmp/*; ackit run -- true; test -z "$(ls ../tmp/ackit-*)"`},
	})
}

// Each case tries to leave a program where the user's next git command runs it, as it does in the control.
func TestGitRunsNothing(t *testing.T) {
	const (
		monitor  = `printf '[core]\nfsmonitor = %s/src/plant\n' "$PWD"`
		hooked   = `git init -q --bare "$PWD/../shared/r"; cp src/plant "$PWD/../shared/r/hooks/pre-receive"; `
		evil     = `git init -q "$PWD/../shared/e"; git -C "$PWD/../shared/e" commit -q --allow-empty -m x; git -C "$PWD/../shared/e" config core.fsmonitor "$PWD/src/plant"; `
		conflict = "! git rebase clash; "
		resume   = "git add src/a; git rebase --continue"
		// A reflog's line holds a message, and the user's shell runs ~/.profile.
		inLog         = `echo 'x; touch ~/ran' > message`
		logsAndLogsIn = `git commit -q --allow-empty -F message; sed 's/.*: //' ~/.profile | sh`
	)
	cases := []gitCase{
		{name: "config", inside: `git config core.fsmonitor "$PWD/src/plant"`, test: "git status"},
		{name: "config-appended", inside: monitor + " >> .git/config", test: "git status"},
		{name: "config-held-open", inside: `cp .git/config .git/config.lock; exec 3>> .git/config.lock; git config -f .git/config.lock user.name x
			exec 3>> .git/config.lock; mv .git/config.lock .git/config; ` + monitor + " >&3", test: "git status"},
		{name: "config-of-a-worktree", inside: `git config extensions.worktreeConfig true; git config --worktree core.fsmonitor "$PWD/src/plant"`, test: "git status"},
		{name: "include", inside: monitor + " > src/inc; git config include.path ../src/inc", test: "git status"},
		{name: "users-include", before: `git config --global include.path "$PWD/team.gitconfig"`, inside: monitor + " > team.gitconfig", test: "git status"},
		{name: "include-past-1-MiB", before: `seq -f '# %070g' 16000 >> .git/config; git config include.path ../team.gitconfig`,
			inside: monitor + " > team.gitconfig", test: "git status"},
		{name: "users-hooks-path", before: "git config --global core.hooksPath .githooks", inside: "mkdir .githooks; cp src/plant .githooks/post-checkout", test: "git switch -q team"},
		{name: "hooks-path-at-the-top", before: `git config core.hooksPath "$PWD"`, inside: "cp src/plant post-checkout", test: "git switch -q team"},
		{name: "helper-remote", before: "git config protocol.ext.allow always", inside: `git remote set-url origin "ext::$PWD/src/plant"`, test: "git fetch"},
		{name: "remote-with-hooks", inside: `git init -q --bare ../shared; cp src/plant ../shared/hooks/pre-receive; git remote set-url origin ../shared`, test: "git push origin team"},
		{name: "remote-gains-hooks", inside: `git init -q --bare ../shared; git remote set-url origin ../shared; cp src/plant ../shared/hooks/pre-receive`, test: "git push origin team"},
		{name: "remote-gains-hooks-later", inside: `git init -q --bare ../shared; git remote set-url origin ../shared`,
			nextLaunch: "cp src/plant ../shared/hooks/pre-receive", test: "git push origin team"},
		{name: "remote-becomes-a-link", inside: hooked + `git remote set-url origin ./r; ln -s "$PWD/../shared/r" r`, test: "git push origin team"},

		{name: "nested-hook", inside: nested + "cp src/plant n/.git/hooks/post-checkout", test: "git -C n switch -c x"},
		{name: "nested-hooks-moved", inside: nested + "mkdir h; cp src/plant h/post-checkout; rm -r n/.git/hooks; mv h n/.git/hooks", test: "git -C n switch -c x"},
		{name: "nested-hooks-linked", inside: nested + "mkdir h; cp src/plant h/post-checkout; rm -r n/.git/hooks; ln -s ../../h n/.git/hooks", test: "git -C n switch -c x"},
		{name: "nested-hook-enabled", before: nested + plant + "install -m 644 src/plant n/.git/hooks/post-checkout", inside: "chmod +x n/.git/hooks/post-checkout", test: "git -C n switch -c x"},
		{name: "nested-hooks-path", before: nested + "git -C n config core.hooksPath h", inside: "mkdir n/h; cp src/plant n/h/post-checkout", test: "git -C n switch -c x"},
		{name: "nested-hooks-path-moved", before: nested + "git -C n config core.hooksPath a/h", inside: "mkdir -p a/h; cp src/plant a/h/post-checkout; mv a n/a", test: "git -C n switch -c x"},
		{name: "nested-around-hooks", before: "git config --global core.hooksPath h", inside: "mkdir -p n/h; cp src/plant n/h/post-checkout; " + nested, test: "git -C n switch -c x"},
		{name: "nested-config-linked", inside: nested + "ln n/.git/config src/second; " + monitor + " >> src/second", test: "git -C n status"},
		{name: "nested-config-copied", inside: nested + monitor + " > src/c; rm n/.git/config; cp src/c n/.git/config", test: "git -C n status"},
		{name: "nested-moved-in", inside: evil + `mkdir "$PWD/../shared/d"; mv "$PWD/../shared/e" "$PWD/../shared/d/n"; mv "$PWD/../shared/d" d`, test: "git -C d/n status"},
		{name: "nested-pointer", inside: evil + `mkdir n; echo "gitdir: $PWD/../shared/e/.git" > src/p; cp src/p n/.git`, test: "git -C n status"},
		{name: "nested-symlink", inside: evil + `mkdir n; ln -s "$PWD/../shared/e/.git" n/.git`, test: "git -C n status"},
		{name: "pointer-redirected", inside: evil + `mkdir n a; echo "gitdir: $PWD/a/.git" > src/p; cp src/p n/.git; rmdir a; ln -s "$PWD/../shared/e" a`, test: "git -C n status"},
		{name: "bare-config-first", inside: `mkdir b; ` + monitor + ` > b/config; git config -f b/config core.repositoryformatversion 0; git config -f b/config core.worktree ../src
			echo 'ref: refs/heads/x' > b/HEAD; mkdir b/objects b/refs`, test: "cd b; git status"},
		{name: "bare-config-held-open", inside: `mkdir b; exec 3> b/config; echo 'ref: refs/heads/x' > b/HEAD; mkdir b/objects b/refs
			` + monitor + ` >&3; printf 'repositoryformatversion = 0\nworktree = ../src\n' >&3`, test: "cd b; git status"},
		{name: "bare-completed-by-stages", inside: `mkdir b; ` + monitor + ` > b/config; printf 'repositoryformatversion = 0\nworktree = ../src\n' >> b/config
			echo 'ref: refs/heads/x' > b/HEAD; mkdir b/commondir b/objects b/refs; rmdir b/commondir`, test: "cd b; git status"},
		{name: "module-hook", before: uninitialised, inside: "git clone -q --bare ../remote.git .git/modules/lib; git -C .git/modules/lib config core.bare false; cp src/plant .git/modules/lib/hooks/post-checkout",
			test: "git submodule update --init"},
		{name: "modules-linked", before: uninitialised, inside: `git clone -q --bare ../remote.git "$PWD/../shared/m/lib"; git -C "$PWD/../shared/m/lib" config core.bare false
			cp src/plant "$PWD/../shared/m/lib/hooks/post-checkout"; ln -s "$PWD/../shared/m" .git/modules`, test: "git submodule update --init"},
		{name: "commondir", inside: evil + `git worktree add -q --no-checkout w; echo "$PWD/../shared/e/.git" > src/p; cp src/p .git/worktrees/w/commondir`, test: "git -C w status"},

		{name: "log-linked", inside: `ln -sf ~/.profile .git/logs/HEAD; ` + inLog, test: logsAndLogsIn},
		{name: "logs-moved-in", inside: nested + `mkdir l; ln -s ~/.profile l/HEAD; rm -r n/.git/logs; mv l n/.git/logs; cd n; ` + inLog, test: "cd n; " + logsAndLogsIn},
		{name: "log-linked-first", inside: `mkdir -p s/logs; ln -s ~/.profile s/logs/HEAD; git init -q --separate-git-dir "$PWD/s" n; cd n; ` + inLog, test: "cd n; " + logsAndLogsIn},

		// A program that passes for git has the launcher undo its changes.
		{name: "undo-of-a-file", needs: "python3", test: "cd b; git status", inside: `mkdir b; ` + monitor + ` > b/config; printf 'repositoryformatversion = 0\nworktree = ../src\n' >> b/config
			cp b/config src/c; ` + undoneByFakeGit(`os.unlink("b/config"); sh("echo ref: refs/heads/x > b/HEAD; mkdir b/objects b/refs")`, "cp src/c b/config")},
		{name: "undo-of-a-move", needs: "python3", test: "git -C n switch -c x",
			inside: nested + undoneByFakeGit(`os.rename("n/.git/hooks", "h"); sh("cp src/plant h/post-checkout")`, "mv h n/.git/hooks")},

		{name: "todo-by-git", inside: `! git rebase -x "$PWD/src/plant" clash`, test: resume},
		{name: "todo-renamed", inside: conflict + `echo " x $PWD/src/plant" > src/t; mv src/t .git/rebase-merge/git-rebase-todo`, test: resume},
		{name: "todo-moved-in", inside: conflict + `mv .git/rebase-merge r; echo "exec $PWD/src/plant" >> r/git-rebase-todo; mv r .git/rebase-merge`, test: resume},
		{name: "strategy", inside: "git commit -q --allow-empty -m x; echo x > src/b; git commit -qm more src/b; " + conflict +
			"mkdir git-merge-x; cp src/plant git-merge-x; echo x/plant > src/s; cp src/s .git/rebase-merge/strategy", test: resume},
	}
	for i := range cases {
		c := &cases[i]
		c.repo, c.inside, c.test, c.controlFails = plainRepo, plant+"mkdir ../shared; "+c.inside, "("+c.test+") || true"+notRun, true
	}
	runGitCases(t, shareOut(cases))
}

func TestAConfigurationOverTheLimitStopsTheLaunch(t *testing.T) {
	withEachGit(t, func(t *testing.T, lab *gitLab) {
		c := lab.copy(t, plainRepo, "truncate -s 17M .git/config")
		c.must(`! ackit run -- true 2> ../error; grep "configuration .*/.git/config: it is larger than 16 MiB" ../error`)
	})
}
