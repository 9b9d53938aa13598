package guard

import (
	"maps"
	"os"
	"testing"
)

// checkouts is a repository in ws/ with a submodule, and a linked worktree in home/wt.
func checkouts(more files) files {
	tree := files{
		"ws/.git/HEAD": "", "ws/.git/config": "[include]\n\tpath = ../team.gitconfig\n", "ws/team.gitconfig": "[includeIf \"x\"]\npath = more\n",
		"ws/.git/modules/a/b/config": "[core]\nworktree = ../../../../lib\n", "ws/lib/.git": "gitdir: ../.git/modules/a/b\n",
		"ws/.git/worktrees/wt/HEAD": "", "ws/.git/worktrees/wt/commondir": "../..\n", "ws/.git/worktrees/wt/gitdir": "$ROOT/home/wt/.git\n",
		"home/wt/.git": "gitdir: $ROOT/ws/.git/worktrees/wt\n",
	}
	maps.Copy(tree, more)
	return tree
}

func TestGit(t *testing.T) {
	runScenarios(t, []scenario{
		{
			name: "commits work, and nothing that runs a program can be changed",
			tree: checkouts(files{projectFile: `{"writeRoots": ["lib", "team.gitconfig", "more"]}`}),
			want: access{
				"rw": "ws/.git/index ws/.git/objects/x ws/.git/config.lock ws/.git/modules/a/b/index ws/lib/x",
				"r": "ws/.git/hooks/pre-commit ws/.git/config ws/.git/config.worktree ws/.git/commondir ws/team.gitconfig ws/more " +
					"ws/.git/modules/a/b/hooks/x ws/.git/modules/a/b/config ws/lib/.git ws/.git/worktrees/wt/commondir",
			},
		},
		{name: "read-only", tree: checkouts(files{projectFile: `{"git": "read-only"}`}), want: access{"r": "ws/.git/index", "rw": "ws/x"}},
		{name: "hidden", tree: checkouts(files{projectFile: `{"git": "hidden"}`}), want: access{"none": "ws/.git/objects/x ws/nested/.git/x", "rw": "ws/x"}},
		{
			name: "other worktrees are mirrors",
			tree: checkouts(files{projectFile: guarding(`"gen"`), "ws/marked/" + MarkerName: "", "home/wt/own/" + MarkerName: ""}),
			want: access{"none": "home/wt/gen/x home/wt/marked/x home/wt/own/x", "r": "home/wt/x"},
		},
		{
			name:    "a linked worktree can commit",
			tree:    checkouts(files{"home/wt/" + PolicyFileName: guarding(`"gen"`)}),
			options: Options{Dir: "home/wt"},
			want:    access{"rw": "home/wt/x ws/.git/objects/x ws/.git/worktrees/wt/index", "r": "ws/x ws/.git/config home/wt/.git", "none": "ws/gen/x"},
		},
		{
			name: "a pointer to someone else's repository grants nothing",
			tree: files{"home/mine/.git/HEAD": "", "ws/.git": "gitdir: ../home/mine/.git\n"},
			want: access{"r": "home/mine/.git/index", "rw": "ws/x"},
		},
	})
}

func TestANewWorktreeIsAMirrorAtOnce(t *testing.T) {
	f := newFixture(t, checkouts(files{projectFile: guarding(`"gen"`), "ws/marked/" + MarkerName: ""}))
	policy := f.load(Options{})
	f.write(files{"ws/.git/worktrees/new/locked": ""})
	f.expect(policy, access{"r": "home/new/gen/x"})
	f.write(files{"ws/.git/worktrees/new/gitdir": "$ROOT/home/new/.git\n", "home/new/own/" + MarkerName: ""})
	f.expect(policy, access{"none": "home/new/gen/x home/new/marked/x home/new/own/x", "r": "home/new/x"})
	f.must(os.RemoveAll(f.path("ws/.git/worktrees")))
	f.expect(policy, access{"none": "home/new/gen/x"})
}
