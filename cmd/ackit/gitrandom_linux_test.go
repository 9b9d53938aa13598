package main

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

// A gitDice makes up a history and the commands that follow it.
type gitDice struct {
	*rand.Rand
	edits int
}

var (
	ordinaryFiles = []string{"src/a", "src/b", "src/deep/c", "README.md"}
	readableFiles = []string{"vendor/v", "vendor/w/x", ".claude/skills/s/SKILL.md"} // but unchangeable
	guardedFiles  = []string{"gen/api.txt", "gen/old.txt", "gen/deep/new.txt", "src/.env"}
	diceBranches  = []string{"main", "regen", "team", "clash", "r0", "r1", "r2"}
)

func (d *gitDice) pick(choices ...string) string { return choices[d.IntN(len(choices))] }

func (d *gitDice) edit(files []string) string {
	file, text := d.pick(files...), "plain"
	if strings.HasPrefix(file, "gen/") || strings.HasSuffix(file, ".env") {
		text = gitSecret
	}
	d.edits++
	write := fmt.Sprintf("mkdir -p $(dirname %s); echo %s %d", file, text, d.edits)
	return d.pick(write+" >> "+file, write+" >> "+file, write+" > "+file, "rm -f "+file, "test ! -e "+file+" || chmod +x "+file) + "; "
}

// commit is the user's, and may change any kind of file.
func (d *gitDice) commit() (script string) {
	for range 1 + d.IntN(3) {
		script += d.edit([][]string{ordinaryFiles, readableFiles, guardedFiles}[d.IntN(3)])
	}
	return script + fmt.Sprintf("git add -A; git add -fA src; git commit -q --allow-empty -m %d; ", d.edits)
}

func (d *gitDice) history() (script string) {
	for i := range 3 {
		script += fmt.Sprintf("git switch -qc r%d %s; ", i, d.pick(diceBranches[:4+i]...))
		for range 1 + d.IntN(3) {
			script += d.commit()
		}
	}
	return script + "git switch -q main; " + d.pick("git gc -q", "true")
}

// command is a single git command, so that a refusal must leave everything as it was.
func (d *gitDice) command() string {
	branch := d.pick(diceBranches...)
	return "git " + d.pick(
		"switch "+branch, "switch "+branch, "checkout --detach "+branch+"~", "checkout -f "+branch,
		"merge --no-edit "+branch, "merge --no-commit --no-ff "+branch, "merge -X theirs --no-edit "+branch, "merge --squash "+branch,
		"rebase "+branch, "rebase --autostash "+branch, "cherry-pick "+branch, "revert --no-edit HEAD", "pull --no-rebase --no-edit origin ahead",
		"reset --hard "+branch, "reset --hard", "reset --keep "+branch, "reset --soft HEAD~", "reset HEAD~",
		"restore --source "+branch+" --staged --worktree .", "checkout "+branch+" -- "+d.pick("src", "gen", "vendor"), "restore .",
		"stash", "stash -u", "stash pop", "add -A", "commit -am work", "commit --amend --no-edit", "clean -fd",
		"log -p --all", "diff "+branch, "status", "blame gen/api.txt", "gc",
	)
}

const (
	// whatIsUnderWay prints the operation that waits for a conflict to be resolved, if any.
	whatIsUnderWay = `cd .git; if [ -d rebase-merge ]; then echo rebase; elif [ -e MERGE_HEAD ]; then echo merge
		elif [ -e CHERRY_PICK_HEAD ]; then echo cherry-pick; elif [ -e REVERT_HEAD ]; then echo revert; fi`
	// A session leaves out the user's unstaged changes to guarded files on purpose, so the user stages them.
	stageGuarded = `; status=$?; git add -fA gen 2>/dev/null; git add -fA src/.env 2>/dev/null; exit $status`
)

// Each step runs in a session or outside, and then in a control that is never confined.
func TestGitAtRandom(t *testing.T) {
	withEachGit(t, func(t *testing.T, lab *gitLab) {
		for seed := range uint64(*gitSeeds) {
			t.Run(fmt.Sprint(seed), func(t *testing.T) {
				t.Parallel()
				stream := uint64(len(lab.mode)) // each git gets other histories
				tryRandomGit(t, lab, &gitDice{Rand: rand.New(rand.NewPCG(seed, stream))})
			})
		}
	})
}

func tryRandomGit(t *testing.T, lab *gitLab, dice *gitDice) {
	const steps = 30
	history := dice.history()
	session, control := lab.copy(t, guardedRepo, history), lab.copy(t, guardedRepo, history)
	t.Log("history:", history)
	state, agreed, refused := session.state(), 0, 0
	for range steps {
		script := dice.command()
		if underWay := strings.TrimSpace(control.must(whatIsUnderWay)); underWay != "" && dice.IntN(3) > 0 {
			script = dice.pick("git "+underWay+" --abort", "git "+underWay+" --continue", "git add -u")
		}
		confined := dice.IntN(4) > 0
		switch dice.IntN(8) {
		case 0:
			script = dice.edit(ordinaryFiles) + "true"
		case 1:
			script, confined = dice.pick(dice.commit(), dice.edit(readableFiles), "touch -c gen/* vendor/*; ")+"true", false
		}
		var got gitResult
		if confined {
			got = session.inside(script)
		} else {
			script = "(" + script + ")" + stageGuarded
			got = session.run(false, script)
		}
		t.Logf("confined=%v status=%d: %s", confined, got.status, script)
		before := state
		state = session.state()
		if confined && session.leaks(got.output) {
			t.Fatalf("guarded text came out:\n%s", got.output)
		}
		if confined && got.status != 0 && state == before && strings.Contains(got.output, "ackit: ") {
			refused++
			continue
		}
		want := control.run(false, script)
		if wantState := control.state(); got.status != want.status || state != wantState {
			t.Fatalf("the control has status %d, and:\n%s\n--- session\n%s--- control\n%s", want.status, lineDiff(wantState, state), got.output, want.output)
		}
		if confined {
			agreed++
		} else if control.run(false, "test -e .agent-context-kit.json").status != 0 {
			break // the user has gone back to before the policy, so nothing is guarded
		}
		// A command can unstage a guarded change, which the next session would take for the user's.
		if confined && control.must("git ls-files --modified --others -- gen src/.env") != "" {
			session.run(false, "true"+stageGuarded)
			control.run(false, "true"+stageGuarded)
			state = session.state()
		}
	}
	session.checkSound("")
	if agreed <= refused {
		t.Errorf("%d commands were refused, and only %d worked", refused, agreed)
	}
}
